// Finds a matrix's NullSpace, by the cheapest evidence that settles it.
#pragma once

#include "solver/driver/solve.hpp"

namespace warpsolve::detail {

/// A vector of ones is the null vector of a Neumann problem or a graph, and takes one product to try.
void try_constant_vector(const Solve& solve);

/// What a remedy's set-up or the entries show, if anything.
std::optional<std::int64_t> most_nullity(const Solve& solve);

enum class ProbeGoal : std::uint8_t { null_vectors, condition };

/// A probe's solves may take some ten times the iterations that b took. Where they fail, or time runs out,
/// the extent stays unknown.
void probe_null_space(const Solve& solve, std::int64_t iterations_for_b, ProbeGoal goal);

}  // namespace warpsolve::detail
