// Kernel values between some sources and targets, stored or summed over the sources.
//
// fused.py defines REAL, MEASURE, SUMMED, and LINK as a formula in a and n. A block takes 128
// targets, and every gridDim.y-th set of 128 sources. Each of its threads holds 8 x 8 values.

using T = REAL;

enum class Measure { dot, expanded_square, square, absolute };
constexpr Measure kMeasure = Measure::MEASURE;
constexpr int kSide = 128, kDepth = 8, kThreads = 256;

struct alignas(16) Four {
  T at[4];
};

// Eight columns of 128 rows, transposed. The padding spreads a column over the memory's banks.
struct Panel {
  Four columns[kDepth][kSide / 4 + 1];
};

__device__ inline T power(T base, int exponent) {
  T result = 1;
  for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

__device__ inline T with_term(T sum, T x, T z) {
  if (kMeasure == Measure::absolute) return sum + fabs(x - z);
  return kMeasure == Measure::square ? fma(x - z, x - z, sum) : fma(x, z, sum);
}

__device__ inline T value(T measure, T norms, T scale, T offset) {
  if (kMeasure == Measure::expanded_square) measure = fabs(norms - 2 * measure);
  [[maybe_unused]] const T a = scale * measure + offset, n = scale * norms;
  return LINK;
}

// The place in the tile of a thread's i-th row, of eight: two runs of four, half a tile apart.
__device__ inline int place(int own, int i) { return 4 * own + i % 4 + i / 4 * (kSide / 2); }

extern "C" __global__ void __launch_bounds__(kThreads, sizeof(T) == 4 ? 2 : 1)
    run(const T* sources, const T* source_norms, const int* source_rows, int n_sources,
        const T* targets, const T* target_norms, const int* target_rows, int n_targets, int width,
        T scale, T offset, const double* coefficients, void* out) {
  __shared__ Panel left[2], right[2];
  __shared__ T left_norms[kSide], right_norms[kSide], factors[kSide];
  // A warp is 4 threads down and 8 across, which read the fewest distinct values from a panel.
  const int thread = threadIdx.x, down = thread / 64 * 4 + thread % 32 / 8;
  const int across = thread % 64 / 32 * 8 + thread % 8;
  // To load a panel, it reads four columns of one row. Rows past the end repeat the last.
  const int row = thread / 2, column = thread % 2 * 4, first_target = blockIdx.x * kSide;
  const long long target = target_rows[min(first_target + row, n_targets - 1)];
  const Four* z = reinterpret_cast<const Four*>(targets + target * width + column);
  right_norms[row] = target_norms[target];
  double total = 0;
  for (int first = blockIdx.y * kSide; first < n_sources; first += gridDim.y * kSide) {
    const long long source = source_rows[min(first + row, n_sources - 1)];
    const Four* x = reinterpret_cast<const Four*>(sources + source * width + column);
    Four next_x = x[0], next_z = z[0];
    __syncthreads();
    left_norms[row] = source_norms[source];
    if (SUMMED) factors[row] = first + row < n_sources ? T(coefficients[first + row]) : 0;
    T sums[8][8] = {};
    for (int done = 0, turn = 0; done < width; done += kDepth, turn ^= 1) {
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        left[turn].columns[column + k][row / 4].at[row % 4] = next_x.at[k];
        right[turn].columns[column + k][row / 4].at[row % 4] = next_z.at[k];
      }
      __syncthreads();
      if (done + kDepth < width) next_x = x[(done + kDepth) / 4], next_z = z[(done + kDepth) / 4];
#pragma unroll
      for (int k = 0; k < kDepth; ++k) {
        const Four *xs = left[turn].columns[k] + down, *zs = right[turn].columns[k] + across;
        const Four a[2] = {xs[0], xs[kSide / 8]}, b[2] = {zs[0], zs[kSide / 8]};
#pragma unroll
        for (int i = 0; i < 8; ++i) {
#pragma unroll
          for (int j = 0; j < 8; ++j) {
            sums[i][j] = with_term(sums[i][j], a[i / 4].at[i % 4], b[j / 4].at[j % 4]);
          }
        }
      }
    }
    // The left panels are done with, and have room for each thread's sums over its eight sources.
    T* partial = reinterpret_cast<T*>(left);
    if (SUMMED) __syncthreads();
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const int t = place(across, j);
      T sum = 0;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int s = place(down, i);
        const T k = value(sums[i][j], left_norms[s] + right_norms[t], scale, offset);
        if (SUMMED) {
          sum = fma(factors[s], k, sum);
        } else if (first + s < n_sources && first_target + t < n_targets) {
          static_cast<T*>(out)[(long long)(first + s) * n_targets + first_target + t] = k;
        }
      }
      if (SUMMED) partial[down * kSide + t] = sum;
    }
    if (SUMMED) __syncthreads();
    if (SUMMED && thread < kSide) {
#pragma unroll
      for (int other = 0; other < kThreads / 16; ++other) total += partial[other * kSide + thread];
    }
  }
  if (SUMMED && thread < kSide && first_target + thread < n_targets) {
    static_cast<double*>(out)[(long long)blockIdx.y * n_targets + first_target + thread] = total;
  }
}
