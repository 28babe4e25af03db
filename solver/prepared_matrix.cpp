#include "solver/prepared_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {

PreparedMatrix::PreparedMatrix(std::unique_ptr<Engine> engine, ScalarType scalar)
    : engine_(std::move(engine)), precision_{scalar} {
  start_afresh();
}

std::unique_ptr<PreparedMatrix> PreparedMatrix::sibling() const {
  auto other = std::make_unique<PreparedMatrix>(engine_->sibling(), precision_.scalar);
  other->deterministic = deterministic;
  return other;
}

void PreparedMatrix::replace_values(const CsrArrays& arrays) {
  const ExecutorFacts& facts = engine_->facts();
  if (facts.matrix_free) refuse("an operator has no values to replace: make a new Solver when it changes");
  if (facts.ranks->split) refuse("a solver over MPI takes no new values: make a new one");
  check_shape(arrays);
  if (arrays.rows != facts.rows || arrays.cols != facts.cols) {
    refuse("the new matrix is {} x {}, but this solver's is {} x {}: make a new Solver", arrays.rows,
           arrays.cols, facts.rows, facts.cols);
  }
  if (arrays.memory == Memory::device)
    engine_->check_memory(arrays.offsets.data, arrays.memory, "the new matrix");
  engine_->replace_values(arrays);
  start_afresh();
}

void PreparedMatrix::start_afresh() {
  const ExecutorFacts& facts = engine_->facts();
  const double size = facts.matrix_free ? engine_->typical_gain() : facts.ranks->largest(facts.largest_entry);
  if (!std::isfinite(size))
    refuse("the operator's forward product of a finite vector holds a NaN or an infinity");
  const int limit = precision_.single() ? 126 : 1000;
  exponent_ = size > 0 ? std::clamp(std::ilogb(size), -limit, limit) : 0;
  forget_findings();
}

void PreparedMatrix::forget_findings() {
  terms_.emplace(*engine_, precision_, exponent_);
  probe_.reset();
  trials_ = {};
}

const ProbeResult& PreparedMatrix::probe() {
  // An operator may have failed only that once.
  const auto failed = [](const ProbeResult& found) {
    return !std::isfinite(found.forward.difference_squared + found.adjoint.difference_squared +
                          found.symmetry.difference_squared);
  };
  if (!probe_ || failed(*probe_)) probe_ = engine_->probe({exponent_});
  return *probe_;
}

double PreparedMatrix::adjoint_error() {
  if (engine_->facts().ranks->split)
    refuse("a solver over MPI has no operator whose adjoint could be checked");
  const auto typical = [](const Comparison& pair, std::int64_t length) {
    return std::sqrt(pair.first_squared * pair.second_squared / static_cast<double>(length + 1));
  };
  const ProbeResult& found = probe();
  const double apart = std::sqrt(squared_magnitude(found.forward.dot - found.adjoint.dot));
  return apart == 0 ? 0
                    : apart / std::max(typical(found.forward, engine_->facts().rows),
                                       typical(found.adjoint, engine_->facts().cols));
}

double PreparedMatrix::asymmetry() {
  const Comparison& products = probe().symmetry;
  return products.difference_squared == 0
             ? 0
             : std::sqrt(products.difference_squared /
                         std::max(products.first_squared, products.second_squared));
}

}  // namespace warpsolve::detail
