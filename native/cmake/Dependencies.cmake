# C++ dependencies: package archives pinned by digest, unpacked once into FOLDLINE_DEPS.
# Only headers and sources are taken from them, so the pins hold on every architecture.
set(FOLDLINE_DEPS "${PROJECT_SOURCE_DIR}/../build/deps" CACHE PATH
    "Where dependencies are unpacked. Archives already in its downloads/ are not fetched again.")

# Unpacks the members of URL that match the remaining arguments, and sets <name>_DIR.
function(fetch_dependency name url sha256)
  string(SUBSTRING ${sha256} 0 12 short)
  get_filename_component(folder "${FOLDLINE_DEPS}/${name}-${short}" ABSOLUTE)
  set(${name}_DIR "${folder}" PARENT_SCOPE)
  file(LOCK "${FOLDLINE_DEPS}" DIRECTORY GUARD FUNCTION)
  if(EXISTS "${folder}")
    return()
  endif()

  get_filename_component(file_name "${url}" NAME)
  set(archive "${FOLDLINE_DEPS}/downloads/${file_name}")
  message(STATUS "Fetching ${url}")
  file(DOWNLOAD "${url}" "${archive}" EXPECTED_HASH SHA256=${sha256} TLS_VERIFY ON
       INACTIVITY_TIMEOUT 180)

  set(staging "${folder}.partial")
  file(REMOVE_RECURSE "${staging}")
  if(file_name MATCHES "^(.*)\\.conda$")  # a zip around the package's own tar archive
    set(package "pkg-${CMAKE_MATCH_1}.tar.zst")
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${staging}" PATTERNS "${package}")
    set(archive "${staging}/${package}")
  endif()
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${staging}/files" PATTERNS ${ARGN})
  file(RENAME "${staging}/files" "${folder}")
  file(REMOVE_RECURSE "${staging}")
endfunction()

function(header_library name folder)
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE "${folder}")
endfunction()

set(conda_forge https://conda.anaconda.org/conda-forge/linux-64)

fetch_dependency(cli11 ${conda_forge}/cli11-2.7.2-h54a6638_1.conda
  0520c8c4c7746e80ec53972a363e74cfc10914e0026432b32eb2ddf19f7c7ae8 include)
header_library(cli11 "${cli11_DIR}/include")

fetch_dependency(doctest ${conda_forge}/doctest-2.5.2-hb700be7_0.conda
  936184384266b0cfc4ddfc01672522ed25dca292154612c4a6b220799ab25203 include)
header_library(doctest "${doctest_DIR}/include")

fetch_dependency(json ${conda_forge}/nlohmann_json-3.12.0-h54a6638_2.conda
  8f8b554c74b032b3e63a8828fb0ecc7ae4f5c5a6bd0afcf75423d5ff79290cb0 include)
header_library(json "${json_DIR}/include")

fetch_dependency(onnxruntime ${conda_forge}/onnxruntime-cpp-1.24.2-hc421db2_0_cpu.conda
  b7bfb985994f2fd5efec3e513e07f4ee54b5b452db93f9e3c377fbffc4a1561c include)
header_library(onnxruntime "${onnxruntime_DIR}/include/onnxruntime/core/session")

fetch_dependency(xxhash ${conda_forge}/xxhash-0.8.3-hec8ed23_1.conda
  540cf88e742b381244cbfdd2918cd5ed7523c1b0cc2945f3bb63620095c10e50 include)
header_library(xxhash "${xxhash_DIR}/include")
target_compile_definitions(xxhash INTERFACE XXH_INLINE_ALL)

fetch_dependency(gemmi
  https://files.pythonhosted.org/packages/60/38/a79d9e672b837ceefa7da1921c33b10479362603c4c6370bc004d69558d6/gemmi-0.7.5.tar.gz
  3328f26c8a8a0ef6a7fc8bb28e167818e324e4239dd4197d6b6066ae2b6315fe
  gemmi-0.7.5/include gemmi-0.7.5/src gemmi-0.7.5/third_party)
set(gemmi_DIR "${gemmi_DIR}/gemmi-0.7.5")
# Only the structure writers and what they call: all of gemmi takes minutes to compile.
set(gemmi_sources polyheur resinfo sprintf symmetry to_mmcif to_pdb)
list(TRANSFORM gemmi_sources REPLACE ".+" "${gemmi_DIR}/src/\\0.cpp")
add_library(gemmi STATIC ${gemmi_sources})
target_include_directories(gemmi SYSTEM PUBLIC "${gemmi_DIR}/include"
                           PRIVATE "${gemmi_DIR}/third_party")
target_compile_options(gemmi PRIVATE -O1)
