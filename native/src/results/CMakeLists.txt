target_sources(foldline_core PRIVATE
  job_folder.cpp measures.cpp outputs.cpp structure_files.cpp surface.cpp validity.cpp
  write_results.cpp)

# For tests/results; never installed.
add_executable(foldline-write-job testing/write_job.cpp)
target_link_libraries(foldline-write-job PRIVATE foldline_core)
target_compile_options(foldline-write-job PRIVATE -O0)
