// Products with rows. Sums are split by the shape alone, so threads do not change their bits.
#include "linear.hpp"
#include "row.hpp"

namespace wm::WM_ISA {
namespace {

// Entries per chunk: enough work to be worth waking a thread for.
constexpr Index kEntries = 1 << 15;
// Partial sums of one call; more would cost more to add up than they gain.
constexpr Index kParts = 16;
// How many rows ahead to fetch, since a subset defeats the processor's own guess.
constexpr Index kAhead = 6;

Index row_length(const Matrix& matrix) {
  return 1 + (matrix.starts ? matrix.starts[matrix.rows] / (matrix.rows + 1) : matrix.width);
}

// Calls body(r, row) for each row, in parallel.
template <class Body>
void each_row(const Matrix& matrix, Span rows, int threads, const Body& body) {
  const Index step = ceil_div(kEntries, row_length(matrix));
  with_rows(matrix, [&](auto row) {
    parallel_for(ceil_div(rows.size, step), threads, [&](Index chunk, int) {
      const Index last = lesser(rows.size, (chunk + 1) * step);
      for (Index r = chunk * step; r < last; ++r) {
        if (r + kAhead < last) row(rows[r + kAhead]).prefetch();
        body(r, row(rows[r]));
      }
    });
  });
}

Index parts_for(Index work, Index sum_size) {
  return greater<Index>(1, lesser(kParts, work / (kEntries + 8 * sum_size)));
}

constexpr Index kPanel = 32, kTileRows = 4, kTileWidth = 2 * kLanes<double>;

// The lower triangle of sum += scaled' plain, for `count` packed rows.
void add_panel(const double* scaled, const double* plain, Index count, Index size, Index stride,
               double* sum) {
  constexpr int L = kLanes<double>;
  for (Index i = 0; i < size; i += kTileRows) {
    for (Index j = 0; j < i + kTileRows; j += kTileWidth) {
      Vec<double> tile[kTileRows][2] = {};
      for (Index r = 0; r < count; ++r) {
        const auto left = load(plain + r * stride + j), right = load(plain + r * stride + j + L);
        WM_UNROLL for (int a = 0; a < kTileRows; ++a) {
          tile[a][0] += scaled[r * stride + i + a] * left;
          tile[a][1] += scaled[r * stride + i + a] * right;
        }
      }
      WM_UNROLL for (int a = 0; a < kTileRows; ++a) {
        double* to = sum + (i + a) * stride + j;
        store(to, load(to) + tile[a][0]);
        store(to + L, load(to + L) + tile[a][1]);
      }
    }
  }
}

template <class Row>
void dense_gram(const Design& design, const Row& row, const double* factors, Index first,
                Index last, Index stride, double* sum) {
  const Index width = design.matrix.width;
  double *plain = sum + stride * stride, *scaled = plain + kPanel * stride;
  for (; first < last; first += kPanel) {
    const Index count = lesser(kPanel, last - first);
    for (Index r = 0; r < count; ++r) {
      const auto x = row(design.rows[first + r]);
      double *to = plain + r * stride, *scaled_to = scaled + r * stride;
      for (Index k = 0; k < width; ++k) to[k] = x.values[k];
      to[width] = design.bias;
      for (Index k = 0; k <= width; ++k) scaled_to[k] = factors[first + r] * to[k];
    }
    add_panel(scaled, plain, count, width + 1, stride, sum);
  }
}

// Relies on sorted columns to stay in the lower triangle.
template <class Row>
void sparse_gram(const Design& design, const Row& row, const double* factors, Index first,
                 Index last, Index stride, double* sum) {
  double* bias_row = sum + design.matrix.width * stride;
  for (Index r = first; r < last; ++r) {
    if (r + kAhead < last) row(design.rows[r + kAhead]).prefetch();
    auto x = row(design.rows[r]);
    x.add_to(bias_row, factors[r] * design.bias);
    bias_row[design.matrix.width] += factors[r] * design.bias * design.bias;
    for (; x.size > 0; --x.size) {
      x.add_to(sum + x.column(x.size - 1) * stride, factors[r] * x.values[x.size - 1]);
    }
  }
}

}  // namespace

void row_products(const Design& design, const double* weights, double* out, int threads) {
  const double offset = design.bias * weights[design.matrix.width];
  each_row(design.matrix, design.rows, threads,
           [=](Index r, auto x) { out[r] = x.times(weights) + offset; });
}

void row_norms(const Design& design, double* out, int threads) {
  each_row(design.matrix, design.rows, threads, [&](Index r, auto x) {
    double total = design.bias * design.bias;
    for (Index k = 0; k < x.size; ++k) total += double(x.values[k]) * x.values[k];
    out[r] = total;
  });
}

void row_sum(const Design& design, const double* factors, bool squares, double* out, int threads) {
  const Index width = design.matrix.width, stride = round_up(width + 1, 16), n = design.rows.size;
  const Index parts = parts_for(n * row_length(design.matrix), width);
  const Buffer<double> sums(parts * stride);
  with_rows(design.matrix, [&](auto row) {
    parallel_for(parts, threads, [&](Index part, int) {
      double *sum = sums + part * stride, total = 0;
      std::memset(sum, 0, stride * sizeof(double));
      for (Index r = n * part / parts, last = n * (part + 1) / parts; r < last; ++r) {
        if (factors[r] == 0) continue;
        const auto x = row(design.rows[r]);
        total += factors[r];
        if (!squares) x.add_to(sum, factors[r]);
        for (Index k = 0; squares && k < x.size; ++k) {
          sum[x.column(k)] += factors[r] * x.values[k] * x.values[k];
        }
      }
      sum[width] = total * design.bias * (squares ? design.bias : 1);
    });
  });
  std::memcpy(out, sums, (width + 1) * sizeof(double));
  for (Index part = 1; part < parts; ++part) add_scaled(out, 1.0, sums + part * stride, width + 1);
}

void add_gram(const Design& design, const double* factors, double* out, int threads) {
  const Index size = design.matrix.width + 1, stride = round_up(size, kTileWidth);
  const Index n = design.rows.size, length = row_length(design.matrix);
  const Index room = stride * (stride + 2 * kPanel);
  const Index parts = parts_for(n * length * (1 + length / 16), 2 * room);
  const Buffer<double> sums(parts * room);
  with_rows(design.matrix, [&](auto row) {
    parallel_for(parts, threads, [&](Index part, int) {
      double* sum = sums + part * room;
      std::memset(sum, 0, room * sizeof(double));
      const Index first = n * part / parts, last = n * (part + 1) / parts;
      if constexpr (decltype(row(0))::kDense) {
        dense_gram(design, row, factors, first, last, stride, sum);
      } else {
        sparse_gram(design, row, factors, first, last, stride, sum);
      }
    });
  });
  for (Index i = 0; i < size; ++i) {
    for (Index part = 0; part < parts; ++part) {
      add_scaled(out + i * size, 1.0, sums + part * room + i * stride, i + 1);
    }
    for (Index j = 0; j < i; ++j) out[j * size + i] = out[i * size + j];
  }
}

void count_entries(const Matrix& matrix, Index* counts, int threads) {
  each_row(matrix, {nullptr, matrix.rows}, threads, [=](Index r, auto x) {
    Index count = 0;
    for (Index k = 0; k < x.size; ++k) count += x.values[k] != 0;
    counts[r] = count;
  });
}

void copy_entries(const Matrix& matrix, const Index* starts, void* values, std::int32_t* columns,
                  int threads) {
  each_row(matrix, {nullptr, matrix.rows}, threads, [=](Index r, auto x) {
    auto* to = static_cast<decltype(+*x.values)*>(values);
    // A zero is written too and then overwritten, which spares an unpredictable branch.
    for (Index k = 0, at = starts[r], end = starts[r + 1]; at < end && k < x.size; ++k) {
      to[at] = x.values[k];
      columns[at] = static_cast<std::int32_t>(k);
      at += x.values[k] != 0;
    }
  });
}

}  // namespace wm::WM_ISA
