cmake_minimum_required(VERSION 3.18...4.0)

# Visual Studio's own compiler lacks vector types. No other generator takes a toolset.
if(CMAKE_GENERATOR MATCHES "^Visual Studio" AND NOT CMAKE_GENERATOR_TOOLSET)
  set(CMAKE_GENERATOR_TOOLSET ClangCL CACHE INTERNAL "")
endif()

project(widemargin LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "widemargin uses vector types that only GCC and Clang have; set CXX to one. "
                      "On Windows, add the C++ Clang tools to Visual Studio.")
endif()
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "widemargin needs a 64-bit Python and a 64-bit compiler.")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp native/bindings/*.cpp)
file(GLOB simd_sources CONFIGURE_DEPENDS native/simd/*.cpp)

# Takes GCC's spelling of the options, which clang-cl reads behind a prefix.
function(compile_with target)
  set(options -Wall -Wextra ${ARGN})
  if(MSVC)
    list(TRANSFORM options PREPEND /clang:)
  endif()
  target_compile_options(${target} PRIVATE ${options})
  target_include_directories(${target} PRIVATE native)
endfunction()

nanobind_add_module(_native NOMINSIZE ${sources})
compile_with(_native)
target_link_libraries(_native PRIVATE Threads::Threads)
if(MINGW)
  # Python does not look on PATH for a module's libraries, so MinGW's own go inside it.
  target_link_options(_native PRIVATE -static)
endif()

# native/simd is compiled once per instruction set, each time into a namespace of that name.
function(add_instruction_set name)
  add_library(${name} OBJECT ${simd_sources})
  target_compile_definitions(${name} PRIVATE WM_ISA=${name})
  compile_with(${name} -ffp-contract=fast ${ARGN})
  target_link_libraries(_native PRIVATE ${name})
endfunction()

add_instruction_set(baseline)

# The compiler is asked, since it may build for another processor than the one it runs on.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" WM_X86)
if(WM_X86)
  target_compile_definitions(_native PRIVATE WM_X86)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()

install(TARGETS _native LIBRARY DESTINATION widemargin)
