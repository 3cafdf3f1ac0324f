target_sources(foldline_core PRIVATE
  a3m.cpp assemble.cpp fasta.cpp layout.cpp msa_library.cpp prepared.cpp read_jobs.cpp records.cpp)

# Built by the tests that use it.
add_executable(foldline-dump-jobs EXCLUDE_FROM_ALL testing/dump_jobs.cpp)
target_link_libraries(foldline-dump-jobs PRIVATE foldline_core)
