// The sum in float64 of a matrix's rows, or of those that are PICKED, times their coefficients
// if it is WEIGHTED.
//
// fused.py defines those and REAL. A thread takes one column, and every gridDim.y-th row.

extern "C" __global__ void run(const REAL* matrix, const int* rows, const double* coefficients,
                               int count, int width, double* out) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= width) return;
  double total = 0;
#pragma unroll 8
  for (int i = blockIdx.y; i < count; i += gridDim.y) {
    const double value = matrix[(long long)(PICKED ? rows[i] : i) * width + column];
    total += WEIGHTED ? coefficients[i] * value : value;
  }
  out[(long long)blockIdx.y * width + column] = total;
}
