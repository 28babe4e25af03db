// The CPU as a Machine: see machine.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/assembly/machine.hpp"
#include "kernels/assembly/refusals.hpp"
#include "kernels/assembly/segments.hpp"
#include "kernels/assembly/threshold.hpp"
#include "kernels/cpu/context.hpp"

namespace warpsolve::detail::assembly {

class Host : public cpu::Context {
 public:
  static constexpr Memory memory = Memory::host;
  template <class U>
  using Array = std::vector<U>;

  explicit Host(int threads);

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  void wait() const {}

  template <class U>
  [[nodiscard]] Array<U> zeros(std::int64_t count) const {
    require_room(*this, count, "elements", static_cast<double>(count) * sizeof(U));
    return Array<U>(count);
  }
  template <class U>
  [[nodiscard]] Array<U> array(std::int64_t count) const {
    return zeros<U>(count);
  }
  template <class U>
  U read(const U* from) const {
    return *from;
  }
  template <class U>
  [[nodiscard]] std::vector<U> result(Array<U> values) const {
    return values;
  }
  template <class T>
  [[nodiscard]] CsrMatrix<T> matrix(std::int64_t rows, std::int64_t cols, Array<std::int64_t> offsets,
                                    Array<std::int32_t> columns, Array<T> values) const {
    return {rows, cols, std::move(offsets), std::move(columns), std::move(values)};
  }

  template <class Test>
  std::int64_t first_where(std::int64_t count, const Test& test) {
    std::vector<std::int64_t> firsts(parts_of(count), count);
    for_each_part(count, [&](int part, std::int64_t first, std::int64_t last) {
      while (first < last && !test(first)) ++first;
      if (first < last) firsts[part] = first;
    });
    return std::ranges::min(firsts);
  }

  template <class Test>
  Array<std::int64_t> select(std::int64_t count, const Test& test) {
    const Array<std::int64_t> before = passes_before_each_part(count, test);
    auto places = array<std::int64_t>(before.back() + 1);
    for_each_part(count, [&](int part, std::int64_t first, std::int64_t last) {
      for (std::int64_t k = first, to = before[part]; k < last; ++k) {
        if (test(k)) places[to++] = k;
      }
    });
    places.back() = count;
    return places;
  }

  static std::int64_t exclusive_sum(Array<std::int64_t>& counts) {
    return Context::exclusive_sum(counts.data(), std::ssize(counts));
  }
  void sort(Array<std::uint64_t>& keys, unsigned bits);
  void sort(Array<std::uint64_t>& keys, Array<std::uint32_t>& values, unsigned bits);

  template <class T>
  CsrMatrix<T> from_triplets(const TripletArrays<T>& triplets);
  template <class T>
  CsrMatrix<T> keep_large(const DenseArray<T>& dense, const Threshold<T>& threshold);
  void copy_segments(const SegmentList& list, void* packed, bool packing);
  void fill(void* to, std::size_t bytes, ByteRange value);

 private:
  /// The total comes last.
  template <class Test>
  Array<std::int64_t> passes_before_each_part(std::int64_t count, const Test& test) {
    Array<std::int64_t> passes(parts_of(count) + 1);
    for_each_part(count, [&](int part, std::int64_t first, std::int64_t last) {
      std::int64_t sum = 0;
      for (std::int64_t k = first; k < last; ++k) sum += test(k) ? 1 : 0;
      passes[part] = sum;
    });
    exclusive_sum(passes);
    return passes;
  }

  std::size_t capacity_;
};

}  // namespace warpsolve::detail::assembly
