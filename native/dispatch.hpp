// Chooses between the builds of native/simd.
#pragma once

namespace wm {

enum class InstructionSet { baseline, avx2, avx512 };

// Set once, at import.
extern InstructionSet instruction_set;

// The last one that both this processor and its operating system support.
InstructionSet widest_instruction_set();

// Whether the chosen one may multiply four bytes at a time (AVX-512 VNNI).
bool has_vnni();

}  // namespace wm

// Declares the same functions in the namespace of every instruction set.
#define WM_DECLARE(...) \
  namespace baseline {  \
  __VA_ARGS__           \
  }                     \
  namespace avx2 {      \
  __VA_ARGS__           \
  }                     \
  namespace avx512 {    \
  __VA_ARGS__           \
  }

// The chosen build of a function.
#ifdef WM_X86
#define WM_CHOSEN(name)                                                 \
  (wm::instruction_set == wm::InstructionSet::avx512 ? wm::avx512::name \
   : wm::instruction_set == wm::InstructionSet::avx2 ? wm::avx2::name   \
                                                     : wm::baseline::name)
#else
#define WM_CHOSEN(name) wm::baseline::name
#endif
