// Whether new values are near enough to those that the prolongators were made for. A prolongator does not
// change when a row is scaled, so each row is compared over its diagonal.
#pragma once

#include <optional>

#include "solver/preconditioners/multigrid/grid.hpp"
#include "solver/survey/lines.hpp"

namespace warpsolve::detail::multigrid {

/// If so, the most that a diagonal entry has grown by. Both are finest levels under the first values'
/// scaling. `drifts` sums each row's changes since then, in units of what it may bear; it is empty at first.
template <class ContextType, class Scalar, class Wide>
std::optional<double> growth_if_near(ContextType& context, const Rows<ContextType, Scalar>& old_rows,
                                     const CsrPointers<Wide>& now, Buffer<float>& drifts) {
  const CsrPointers<Scalar> old = old_rows.csr->pointers();
  Allocator& memory = context.allocator();
  const auto diagonals = memory.uninitialised<double>(std::int64_t{2} * old.rows);
  double* const growth = diagonals.data();
  double* const old_growth = growth + old.rows;
  old_rows.loop.for_each_row([=] WARPSOLVE_IN_CONTEXT(int i) {
    const bool is_empty = old.offsets[i] == old.offsets[i + 1];
    const double diagonal = is_empty ? 1 : real_part(now.at(i, i));
    old_growth[i] = is_empty ? 1 : real_part(old.at(i, i));
    growth[i] = old.offsets[i + 1] == now.offsets[i + 1] && diagonal > 0 && old_growth[i] > 0 ? diagonal : 0;
  });
  const Extremes grown = extremes_of(context, growth, old.rows);
  // Beyond this, the levels would leave the range in which their precision and their noise were judged.
  constexpr double widest = 1e3;
  if (grown.zeros > 0 || grown.ratio() > widest || grown.largest > widest || grown.least < 1 / widest)
    return std::nullopt;

  memory.grow(drifts, old.rows);
  const auto overdrawn = memory.uninitialised<float>(old.rows);
  old_rows.loop.template reduce<Largest<double>>(
      [=] WARPSOLVE_IN_CONTEXT(int i, int k) {
        const Wide before = (1 / old_growth[i]) * convert<Wide>(old.values[k]);
        const Wide after = (1 / growth[i]) * now.values[k];
        // A coupling may halve or double, and a weak one do anything.
        const double allowed =
            std::min(magnitude(before), magnitude(after)) + 0.05 / (old.offsets[i + 1] - old.offsets[i]);
        return Largest<double>{old.columns[k] == now.columns[k] ? magnitude(after - before) / allowed : 2};
      },
      [drift = drifts.data(), to = overdrawn.data()] WARPSOLVE_IN_CONTEXT(int i, Largest<double> change) {
        drift[i] += static_cast<float>(change.value);
        to[i] = drift[i] > 1 ? 1 : 0;
      });
  const bool is_near = extremes_of(context, overdrawn.data(), old.rows).count <= 0.02 * old.rows;
  return is_near ? std::optional(grown.largest) : std::nullopt;
}

}  // namespace warpsolve::detail::multigrid
