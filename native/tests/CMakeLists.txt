add_executable(foldline-tests EXCLUDE_FROM_ALL
  main.cpp test_arena.cpp test_draws.cpp test_executor.cpp test_files.cpp test_program.cpp)
target_link_libraries(foldline-tests PRIVATE foldline_core doctest)
target_compile_options(foldline-tests PRIVATE -O0)
