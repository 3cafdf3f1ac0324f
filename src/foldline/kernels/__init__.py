"""Fused Triton kernels, and for each hot block the launches that replace its plain form.

Every integer argument is a multiple of 16, and every pointer is aligned to 16 bytes. Products take
`narrow` operands and accumulate in fp32; norms, softmax and gates are in fp32.
"""
