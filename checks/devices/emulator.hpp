// As much of CUDA as our programs use. Blocks run one after another. A block's threads are
// coroutines, each of which runs alone from one barrier to the next, so a missing barrier shows.
#include <ucontext.h>

#include <utility>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

static struct {
  int x, y;
} threadIdx, blockIdx, blockDim, gridDim;

static int min(int a, int b) { return a < b ? a : b; }

#define DEFINE(name)                                             \
  static float name(float x) { return __builtin_##name##f(x); } \
  static double name(double x) { return __builtin_##name(x); }
namespace cuda {
DEFINE(fabs) DEFINE(exp) DEFINE(sqrt) DEFINE(tanh)
template <class T>
T fma(T a, T b, T c) {
  return a * b + c;
}
}  // namespace cuda
using namespace cuda;

constexpr int kMostThreads = 256;
static ucontext_t scheduler, contexts[kMostThreads];
static char stacks[kMostThreads][1 << 15];
static bool ended[kMostThreads];
static void (*body)();

static void __syncthreads() { swapcontext(&contexts[threadIdx.x], &scheduler); }

static void run_block() {
  for (int i = 0; i < blockDim.x; ++i) {
    getcontext(&contexts[i]);
    contexts[i].uc_stack = {stacks[i], 0, sizeof stacks[i]};
    contexts[i].uc_link = &scheduler, ended[i] = false;
    makecontext(&contexts[i], [] { body(), ended[threadIdx.x] = true; }, 0);
  }
  for (bool going = true, backwards = false; going; backwards = !backwards) {
    going = false;
    for (int i = 0; i < blockDim.x; ++i) {
      threadIdx.x = backwards ? blockDim.x - 1 - i : i;
      if (!ended[threadIdx.x]) going = true, swapcontext(&scheduler, &contexts[threadIdx.x]);
    }
  }
}

template <class... Types, std::size_t... Places>
static void call(void (*function)(Types...), void** values, std::index_sequence<Places...>) {
  function(*static_cast<Types*>(values[Places])...);
}

template <class... Types>
static void grid(void (*function)(Types...), int x, int y, int threads, void** values) {
  static auto held = std::pair(function, values);
  held.second = values, gridDim = {x, y}, blockDim = {threads, 1};
  body = [] { call(held.first, held.second, std::index_sequence_for<Types...>()); };
  for (blockIdx.y = 0; blockIdx.y < y; ++blockIdx.y) {
    for (blockIdx.x = 0; blockIdx.x < x; ++blockIdx.x) run_block();
  }
}
