target_sources(foldline_core PRIVATE
  a3m.cpp assemble.cpp fasta.cpp layout.cpp msa_library.cpp prepared.cpp read_jobs.cpp records.cpp)

# For tests/inputs; never installed.
add_executable(foldline-dump-jobs testing/dump_jobs.cpp)
target_link_libraries(foldline-dump-jobs PRIVATE foldline_core)
target_compile_options(foldline-dump-jobs PRIVATE -O0)
