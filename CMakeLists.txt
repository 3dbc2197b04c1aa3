cmake_minimum_required(VERSION 3.18...4.0)
project(widemargin LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "widemargin uses vector types that only GCC and Clang have; set CXX to one.")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp native/bindings/*.cpp)
file(GLOB simd_sources CONFIGURE_DEPENDS native/simd/*.cpp)

nanobind_add_module(_native NOMINSIZE ${sources})
target_include_directories(_native PRIVATE native)
target_compile_options(_native PRIVATE -Wall -Wextra)
target_link_libraries(_native PRIVATE Threads::Threads)

# native/simd is compiled once per instruction set, each time into a namespace of that name.
function(add_instruction_set name)
  add_library(${name} OBJECT ${simd_sources})
  target_include_directories(${name} PRIVATE native)
  target_compile_definitions(${name} PRIVATE WM_ISA=${name})
  target_compile_options(${name} PRIVATE -Wall -Wextra -ffp-contract=fast ${ARGN})
  target_link_libraries(_native PRIVATE ${name})
endfunction()

add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  target_compile_definitions(_native PRIVATE WM_X86)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()

install(TARGETS _native LIBRARY DESTINATION widemargin)
