# Defines the target `mlir`: MLIR 22's C API, and the LLVM under it.
# MLIR's own CMake targets always pull in the shared libLLVM, with Z3 and ICU, so the libraries are named here.

find_path(MLIR_DIR MLIRConfig.cmake HINTS ENV MLIR_DIR PATHS /usr/lib/llvm-22/lib/cmake/mlir NO_CMAKE_SYSTEM_PATH
          NO_SYSTEM_ENVIRONMENT_PATH)
get_filename_component(LLVM_PREFIX "${MLIR_DIR}/../../.." ABSOLUTE)
if(MLIR_DIR AND EXISTS ${LLVM_PREFIX}/include/llvm/Config/llvm-config.h)
  file(STRINGS ${LLVM_PREFIX}/include/llvm/Config/llvm-config.h llvm_major REGEX "define LLVM_VERSION_MAJOR")
endif()
if(NOT llvm_major MATCHES " 22$")
  message(FATAL_ERROR "OpenAsc needs MLIR 22 and LLVM 22, with their headers. On Debian 12 or 13, run\n"
                      "  sudo apt-get install libmlir-22-dev llvm-22-dev mlir-22-tools lld-22 zlib1g-dev libzstd-dev\n"
                      "Elsewhere, set MLIR_DIR to the folder that holds their MLIRConfig.cmake.")
endif()

find_package(Threads REQUIRED)
set(llvm_libraries ${LLVM_PREFIX}/lib)
add_library(mlir INTERFACE)
target_include_directories(mlir SYSTEM INTERFACE ${LLVM_PREFIX}/include)
if(EXISTS ${LLVM_PREFIX}/bin/ld.lld)
  target_link_options(mlir INTERFACE -B${LLVM_PREFIX}/bin -fuse-ld=lld)
endif()

if(OPENASC_STATIC_MLIR OR NOT EXISTS ${llvm_libraries}/libMLIR.so)
  file(GLOB archives ${llvm_libraries}/libMLIR*.a ${llvm_libraries}/libLLVM*.a)
  find_library(ZLIB_ARCHIVE NAMES libz.a z HINTS ${llvm_libraries} REQUIRED)
  find_library(ZSTD_ARCHIVE NAMES libzstd.a zstd HINTS ${llvm_libraries} REQUIRED)
  list(JOIN archives "," archives)
  target_link_libraries(mlir INTERFACE "$<LINK_GROUP:RESCAN,${archives}>" ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE})
else()
  foreach(part Arith Func IRDL SCF Transforms IR)
    target_link_libraries(mlir INTERFACE ${llvm_libraries}/libMLIRCAPI${part}.a)
  endforeach()
  find_library(LLVM_SHARED NAMES LLVM LLVM-22 PATHS ${llvm_libraries} NO_DEFAULT_PATH REQUIRED)
  target_link_libraries(mlir INTERFACE ${llvm_libraries}/libMLIR.so ${LLVM_SHARED})
endif()
target_link_libraries(mlir INTERFACE stdc++ m Threads::Threads ${CMAKE_DL_LIBS})

# A wheel carries the code of these libraries, so it carries their notices too.
function(install_linked_licenses destination)
  foreach(package llvm-22-dev zlib1g-dev libzstd-dev)
    set(notice /usr/share/doc/${package}/copyright)
    if(EXISTS ${notice})
      file(REAL_PATH ${notice} notice)
      install(FILES ${notice} DESTINATION ${destination} RENAME ${package}.txt)
    else()
      message(WARNING "${notice} is missing. Add the licence of ${package} before you distribute this wheel.")
    endif()
  endforeach()
endfunction()
