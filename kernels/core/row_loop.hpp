// Work over the entries of a CSR pattern, for code that is written once and must not be held up by long rows.
// Each back end specialises RowLoop for its context, with these members:
//
//     RowLoop(context, pattern)                the offsets must outlive it
//     reduce<Sum>(term, finish)                finish(i, the Sum of term(i, k) over row i's entries k)
//     reduce_where<Sum>(wanted, term, finish)  the same for the rows where wanted(i) holds
//     for_each_entry(visit)                    visit(i, k)
//     for_each_row(visit)                      visit(i)
//     on(stream)                               the same loop, queued elsewhere than on the context's stream
//
// A Sum starts as Sum{} and has +=, which is applied in the same order on every run. A term writes nothing,
// since it may be evaluated twice.
#pragma once

#include <cstdint>

#include "kernels/core/arithmetic.hpp"

namespace warpsolve::detail {

template <class ContextType>
class RowLoop;

struct RowPattern {
  const int* offsets = nullptr;
  int rows = 0;
  int nnz = 0;
};

struct EveryRow {
  WARPSOLVE_HD bool operator()(int /*row*/) const { return true; }
};

/// A Sum that keeps the largest of terms that are not negative.
template <class U>
struct Largest {
  U value{};

  WARPSOLVE_HD Largest& operator+=(Largest other) {
    value = other.value > value ? other.value : value;
    return *this;
  }
};

/// Two Sums in one pass.
template <class First, class Second>
struct Both {
  First first{};
  Second second{};

  WARPSOLVE_HD Both& operator+=(const Both& other) {
    first += other.first;
    second += other.second;
    return *this;
  }
};

}  // namespace warpsolve::detail
