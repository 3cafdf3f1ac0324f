# Snakemake applies these to every run of the Snakefile beside this folder.
show-failed-logs: true
rerun-incomplete: true
scheduler: greedy
