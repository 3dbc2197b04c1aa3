#include "dispatch.hpp"

namespace wm {

InstructionSet instruction_set = InstructionSet::baseline;

#ifdef WM_X86
namespace {

// __builtin_cpu_supports would need a runtime library that Clang does not link on Windows.
struct Cpuid {
  unsigned eax, ebx, ecx, edx;
  explicit Cpuid(unsigned leaf) {
    __asm__("cpuid" : "=a"(eax), "=b"(ebx), "=c"(ecx), "=d"(edx) : "a"(leaf), "c"(0));
  }
};

// The registers that the operating system keeps across a switch of threads.
unsigned saved_registers() {
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// Leaf 1, ecx.
constexpr unsigned kFma = 1u << 12, kXgetbv = 1u << 27, kAvx = 1u << 28;
// Leaf 7, ebx. AVX-512 is its parts F, DQ, BW and VL.
constexpr unsigned kAvx2 = 1u << 5, kAvx512 = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
// Leaf 7, ecx.
constexpr unsigned kVnni = 1u << 11;
// Among the saved registers.
constexpr unsigned kYmm = 0x06, kZmm = 0xe0;

}  // namespace

InstructionSet widest_instruction_set() {
  if (Cpuid(0).eax < 7 || !has_all(Cpuid(1).ecx, kFma | kXgetbv | kAvx)) {
    return InstructionSet::baseline;
  }
  const unsigned features = Cpuid(7).ebx, saved = saved_registers();
  if (!has_all(features, kAvx2) || !has_all(saved, kYmm)) return InstructionSet::baseline;
  if (!has_all(features, kAvx512) || !has_all(saved, kZmm)) return InstructionSet::avx2;
  return InstructionSet::avx512;
}

bool has_vnni() {
  static const bool present = Cpuid(0).eax >= 7 && has_all(Cpuid(7).ecx, kVnni);
  return present && instruction_set == InstructionSet::avx512;
}
#else
InstructionSet widest_instruction_set() { return InstructionSet::baseline; }
bool has_vnni() { return false; }
#endif

}  // namespace wm
