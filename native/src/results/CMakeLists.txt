target_sources(foldline_core PRIVATE
  job_folder.cpp measures.cpp outputs.cpp structure_files.cpp surface.cpp validity.cpp
  write_results.cpp)

# Built by the tests that use it.
add_executable(foldline-write-job EXCLUDE_FROM_ALL testing/write_job.cpp)
target_link_libraries(foldline-write-job PRIVATE foldline_core)
