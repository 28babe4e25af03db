// Saddle points, [K B^H; B -C] in any order: Benzi, Golub and Liesen, "Numerical solution of saddle point
// problems". The constraints are the rows with a zero on the diagonal and, in a Hermitian matrix, those whose
// diagonal has the rarer sign.
#pragma once

#include "solver/preconditioners/inverse/blockwise.hpp"
#include "solver/preconditioners/inverse/elimination.hpp"
#include "solver/preconditioners/multigrid/finest.hpp"

namespace warpsolve::detail::inverse {

template <class Wide>
struct Saddle {
  Split split;
  /// That of the Schur complement with K taken for its diagonal, in the constraints' rows.
  Buffer<Wide> schur_diagonal;
};

template <class ContextType, class T>
std::optional<Saddle<WideOf<T>>> find_saddle(ContextType& context, const SharedCsr<T>& given, double scale,
                                             bool hermitian) {
  using Wide = WideOf<T>;
  const CsrPointers<T> a = given->pointers();
  const Buffer<Wide> entries = multigrid::diagonal_of(context, a, scale);
  const Wide* const diagonal = entries.data();
  const Rows<ContextType, T> rows(context, given);
  const multigrid::Signs signs = multigrid::signs_of_diagonal(context, rows, diagonal);
  if (!signs.has_zeros && !(hermitian && signs.are_mixed)) return std::nullopt;
  const std::int64_t zeros =
      count_where(context, a.rows, [=] WARPSOLVE_IN_CONTEXT(int i) { return is_zero(diagonal[i]); });
  const std::int64_t negatives =
      count_where(context, a.rows, [=] WARPSOLVE_IN_CONTEXT(int i) { return real_part(diagonal[i]) < 0; });
  const double sign = !hermitian ? 0 : (2 * negatives > a.rows - zeros ? -1 : 1);
  Saddle<Wide> saddle{split_by(context, a.rows,
                               [=] WARPSOLVE_IN_CONTEXT(int i) {
                                 return is_zero(diagonal[i]) || sign * real_part(diagonal[i]) < 0;
                               }),
                      context.allocator().template zeroed<Wide>(a.rows)};
  const Classes classes = saddle.split.classes;
  Wide* const schur = saddle.schur_diagonal.data();
  rows.loop.template reduce_where<Wide>(
      [=] WARPSOLVE_IN_CONTEXT(int i) { return classes.is_second(i); },
      [=] WARPSOLVE_IN_CONTEXT(int i, int k) {
        const int j = a.columns[k];
        if (classes.is_second(j)) return Wide{};
        const Wide back = scale * convert<Wide>(hermitian ? conjugate(a.values[k]) : a.at(j, i));
        return times(times(scale * convert<Wide>(a.values[k]), inverse_of_entry(diagonal[j], false, 0)),
                     back);
      },
      [=] WARPSOLVE_IN_CONTEXT(int i, Wide sum) { schur[i] = diagonal[i] - sum; });
  // A row that only fixes its unknown may have either sign.
  const std::int64_t constraints = count_where(context, a.rows, [=] WARPSOLVE_IN_CONTEXT(int i) {
    return modulus(schur[i]) > 1.1 * modulus(diagonal[i]);
  });
  return constraints > 0 ? std::optional(std::move(saddle)) : std::nullopt;
}

/// For an elliptic K, of which `cycle` is the inverse, the Schur complement is near its diagonal. The whole
/// is block diagonal where it must be definite, and otherwise triangular, which halves the iterations.
template <class ContextType, class Wide>
std::shared_ptr<Operator> around_cycle(ContextType& context, const CsrPointers<Wide>& a,
                                       const Saddle<Wide>& saddle, std::shared_ptr<Operator> cycle,
                                       bool hermitian, double seconds) {
  const Classes classes = saddle.split.classes;
  const auto one = make_scalar<Wide>(1, 0);
  SharedCsr<Wide> direct = csr_of<Wide>(
      context, a.rows, a.rows,
      [=, schur = saddle.schur_diagonal.data()] WARPSOLVE_IN_CONTEXT(int i, RowWriter<Wide>& row) {
        if (classes.is_second(i)) row.add(i, inverse_of_entry(schur[i], hermitian, 0));
      });
  Correction<Wide> correction{csr_of<Wide>(context, classes.count(false), a.rows,
                                           [=] WARPSOLVE_IN_CONTEXT(int at, RowWriter<Wide>& row) {
                                             row.add(classes.member(false, at), one);
                                           }),
                              std::move(cycle),
                              csr_of<Wide>(context, a.rows, classes.count(false),
                                           [=] WARPSOLVE_IN_CONTEXT(int i, RowWriter<Wide>& row) {
                                             if (!classes.is_second(i)) row.add(classes.place(i), one);
                                           })};
  if (!hermitian) correction.coupling = rows_of(context, a, classes, false, Columns::other_class);
  return std::make_shared<Blockwise<ContextType, Wide>>(context, std::move(direct), std::move(correction),
                                                        seconds);
}

}  // namespace warpsolve::detail::inverse
