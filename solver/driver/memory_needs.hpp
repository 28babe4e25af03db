// What a solve on a stored matrix may hold besides that matrix, for whoever keeps a budget.
#pragma once

#include <warpsolve/options.hpp>
#include <warpsolve/scalar.hpp>
#include <warpsolve/summary.hpp>

namespace warpsolve::detail {

/// For each system in progress, along any route that the options allow. Refuses options that the shape rules
/// out.
double most_system_bytes(ScalarType scalar, std::int64_t rows, std::int64_t cols,
                         const SolveOptions& options);

/// Of amg and ilu.
struct RemedyNeeds {
  double bytes = 0;  ///< At the peak of their set-up, which keeps to that; 0 if no route has one.
  bool is_optional = true;
};
RemedyNeeds remedy_needs(const Setup& setup, const SolveOptions& options);

/// How many vectors a hybrid solve keeps.
int basis_room(const Setup& setup, const SolveOptions& options);
/// Those vectors, and the other forms of the matrix that these options ask for. It errs high.
double derived_bytes(const Setup& setup, const SolveOptions& options);

}  // namespace warpsolve::detail
