// A Sum over a whole vector, in a fixed order and with no wait: first in chunks, then over those.
#pragma once

#include <vector>

#include "kernels/core/context.hpp"
#include "kernels/core/row_loop.hpp"

namespace warpsolve::detail::multigrid {

template <class ContextType>
class VectorSum {
 public:
  VectorSum(ContextType& context, int length)
      : chunk_count_(ceil_div(length, chunk_length)),
        offsets_(offsets_for(length, context.allocator())),
        chunks_(context, {offsets_.data() + 2, chunk_count_, length}),
        all_chunks_(context, {offsets_.data(), 1, chunk_count_}),
        of_chunks_(context.allocator().template uninitialised<Complex<double>>(chunk_count_)) {}

  /// Queues finish(the Sum of term(i) over the elements).
  template <class Sum, class Term, class Finish>
  void queue(Stream stream, const Term& term, const Finish& finish) const {
    static_assert(sizeof(Sum) <= sizeof(Complex<double>));
    auto* const of_chunk = reinterpret_cast<Sum*>(of_chunks_.data());
    chunks_.on(stream).template reduce<Sum>(
        [term] WARPSOLVE_IN_CONTEXT(int, int i) { return term(i); },
        [of_chunk] WARPSOLVE_IN_CONTEXT(int chunk, Sum sum) { of_chunk[chunk] = sum; });
    all_chunks_.on(stream).template reduce<Sum>(
        [of_chunk] WARPSOLVE_IN_CONTEXT(int, int chunk) { return of_chunk[chunk]; },
        [finish] WARPSOLVE_IN_CONTEXT(int, Sum sum) { finish(sum); });
  }

 private:
  static constexpr int chunk_length = 4096;

  /// Those of the one row of all chunks, and then the chunks' own.
  Buffer<int> offsets_for(int length, Allocator& memory) const {
    std::vector<int> offsets{0, chunk_count_};
    for (std::int64_t start = 0; start < length; start += chunk_length)
      offsets.push_back(static_cast<int>(start));
    offsets.push_back(length);
    Buffer<int> uploaded = memory.upload(offsets);
    memory.wait();
    return uploaded;
  }

  int chunk_count_;
  Buffer<int> offsets_;
  RowLoop<ContextType> chunks_;
  RowLoop<ContextType> all_chunks_;
  Buffer<Complex<double>> of_chunks_;
};

}  // namespace warpsolve::detail::multigrid
