// The arguments of the link function for sparse rows.
#pragma once

#include "dense_tiles.hpp"
#include "sparse_panels.hpp"

namespace wm::WM_ISA {
namespace {

template <class Visit>
WM_INLINE void for_entries(const Matrix& matrix, Index row, const Visit& visit) {
  const Index begin = matrix.starts[row], end = matrix.starts[row + 1];
  with_values(matrix, [&](const auto* values) {
    for (Index e = begin; e < end; ++e) visit(matrix.columns[e], values[e]);
  });
}

// The most entries that any chunk of the rows has.
Index fullest_chunk(const Matrix* matrix, Span rows, Index chunk) {
  Index most = 0;
  for (Index first = 0; matrix && first < rows.size; first += chunk) {
    Index entries = 0;
    for (Index r = first; r < lesser(first + chunk, rows.size); ++r) {
      entries += matrix->starts[rows[r] + 1] - matrix->starts[rows[r]];
    }
    most = greater(most, entries);
  }
  return most;
}

// The rare columns of a chunk of sources, hashed by column, so that nothing scales with the width.
template <class T>
class ColumnIndex {
 public:
  explicit ColumnIndex(Index capacity)
      : bits_(64 - __builtin_clzll(capacity | 1)),
        starts_((Index(1) << bits_) + 2),
        entries_(capacity) {}

  void build(const Matrix& tail, Span rows, Index first, Index count, T factor) {
    const Index buckets = Index(1) << bits_;
    std::memset(starts_, 0, sizeof(Index) * (buckets + 2));
    for (Index s = 0; s < count; ++s) {
      for_entries(tail, rows[first + s], [&](int column, auto) { ++starts_[bucket(column) + 2]; });
    }
    for (Index b = 0; b < buckets; ++b) starts_[b + 2] += starts_[b + 1];
    for (Index s = 0; s < count; ++s) {
      for_entries(tail, rows[first + s], [&](int column, auto value) {
        entries_[starts_[bucket(column) + 1]++] = {column, int(s), T(value) * factor};
      });
    }
  }

  // products[source * stride] += value * that source's value in the column
  WM_INLINE void match(int column, T value, T* products, Index stride) const {
    const Index b = bucket(column);
    for (const Posting *e = entries_ + starts_[b], *end = entries_ + starts_[b + 1]; e < end; ++e) {
      products[e->source * stride] += e->value * (e->column == column ? value : 0);
    }
  }

 private:
  struct Posting {
    int column, source;
    T value;
  };

  WM_INLINE Index bucket(int column) const {
    return (std::uint64_t(column) * 0x9e3779b97f4a7c15ull) >> (64 - bits_);
  }

  const int bits_;
  Buffer<Index> starts_;
  Buffer<Posting> entries_;
};

// Like DenseTiles, with the frequent columns in a Panel and the rare ones in an index.
template <class T, int NV, class Panel>
class SparseTiles {
 public:
  static constexpr int L = kLanes<T>, kPanel = NV * L;

  static Index chunk_size(const Tiling& tiling) { return tiling.sources.tail ? 1024 : 2048; }

  SparseTiles(const Tiling& tiling, Index chunk, int seats)
      : tiling_(tiling),
        factors_(tiling.formula),
        width_(tiling.sources.head->width),
        matching_(tiling.sources.tail && tiling.targets.tail),
        norms_at_(Panel::kExtra + width_ * Panel::kColumn),
        seat_size_(norms_at_ + (1 + (matching_ ? chunk : 0)) * kPanel),
        starts_(chunk + 1),
        entries_(fullest_chunk(tiling.sources.head, tiling.sources.rows, chunk)),
        index_(fullest_chunk(tiling.sources.tail, tiling.sources.rows, chunk)),
        offsets_(chunk),
        panels_(seats * seat_size_) {}

  void load_sources(Index first, Index count) {
    const Side& side = tiling_.sources;
    count_ = count;
    Index next = starts_[0] = 0;
    for (Index s = 0; s < count; ++s) {
      const Index row = side.rows[first + s];
      for_entries(*side.head, row, [&](int column, auto value) {
        entries_[next++] = {column * Panel::kColumn, T(value) * factors_.product};
      });
      starts_[s + 1] = next;
      offsets_[s] = factors_.of_norm(T(side.squared_norms[row])) + factors_.offset;
    }
    if (matching_) index_.build(*side.tail, side.rows, first, count, factors_.product);
  }

  // A seat holds the panel, then its targets' norms, then the products over the rare columns.
  void load_targets(int seat, Index first, Index count) const {
    const Side& side = tiling_.targets;
    T* packed = panels_ + seat * seat_size_;
    T* norms = packed + norms_at_;
    std::memset(packed, 0, sizeof(T) * (norms_at_ + (1 + (matching_ ? count_ : 0)) * kPanel));
    for (Index t = 0; t < count; ++t) {
      const Index row = side.rows[first + t];
      for_entries(*side.head, row, [&](int column, auto value) {
        Panel::put(packed + Panel::kExtra, column, t, T(value));
      });
      if (matching_) {
        for_entries(*side.tail, row, [&](int column, auto value) {
          index_.match(column, T(value), norms + kPanel + t, kPanel);
        });
      }
      norms[t] = factors_.of_norm(T(side.squared_norms[row]));
    }
  }

  void arguments(int seat, Index first, Index count, T* strip, Upcoming&) const {
    const T* packed = panels_ + seat * seat_size_;
    const T* norms = packed + norms_at_;
    for (Index s = first; s < first + count; ++s, strip += kPanel) {
      Vec<T> sums[NV];
      WM_EACH(v, NV) sums[v] = load(norms + v * L) + offsets_[s];
      if (matching_) {
        WM_EACH(v, NV) sums[v] += load(norms + (1 + s) * kPanel + v * L);
      }
      Panel::add_products(sums, packed + Panel::kExtra, entries_ + starts_[s],
                          entries_ + starts_[s + 1]);
      WM_EACH(v, NV) store(strip + v * L, sums[v]);
    }
  }

 private:
  const Tiling& tiling_;
  const Factors<T> factors_;
  const Index width_;
  const bool matching_;
  const Index norms_at_, seat_size_;
  Index count_ = 0;
  Buffer<Index> starts_;
  Buffer<Entry<T>> entries_;
  ColumnIndex<T> index_;
  Buffer<T> offsets_, panels_;
};

template <class T, int NV>
using ValueTiles = SparseTiles<T, NV, ValuePanel<T, NV>>;
template <class T, int NV>
using CountTiles = SparseTiles<T, NV, CountPanel<T, NV>>;

}  // namespace
}  // namespace wm::WM_ISA
