#include "solver/driver/findings.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

template <class Find>
double kept(std::optional<double>& known, Find find) {
  if (known) return *known;
  const double found = find();
  if (std::isfinite(found)) known = found;
  return found;
}

}  // namespace

Findings::Findings(Engine& engine, Precision precision, bool is_trusted)
    : engine_(engine), probes_(engine, precision) {
  const OperatorFacts& facts = engine.matrix().facts();
  if (!facts.matrix_free) {
    exponents_.matrix = probes_.exponent_of(engine.context().ranks().largest(facts.largest_entry));
    return;
  }
  if (is_trusted) return;
  const auto [gain, with_y] = probes_.first_product(engine.matrix());
  if (!std::isfinite(gain))
    refuse("the operator's forward product of a finite vector holds a NaN or an infinity");
  exponents_.matrix = probes_.exponent_of(gain);
  forward_with_y_ = with_y;
  plain_.rough_squared_norm = squared_magnitude(std::ldexp(gain, -exponents_.matrix));
}

void Findings::forget() { plain_ = weighted_ = {}; }

/// How far <y, A x> is from <A^H y, x>, or from <A y, x>, relative to the size of such products.
double Findings::mismatch(Direction direction) {
  const OperatorFacts& facts = engine_.matrix().facts();
  const auto typical = [](const Comparison& pair, std::int64_t length) {
    return std::sqrt(pair.first_squared * pair.second_squared / static_cast<double>(length + 1));
  };
  const Comparison other = probes_.image_of_y_with_x(exponents_, direction);
  const auto from = [&](const Comparison& forward) {
    const double apart = std::sqrt(squared_magnitude(forward.dot - other.dot));
    return apart == 0 ? 0 : apart / std::max(typical(forward, facts.rows), typical(other, facts.cols));
  };
  // An operator may have changed since its first product, so only agreement with that is believed.
  constexpr double agreeing = 1e-4;
  if (forward_with_y_ && from(*forward_with_y_) <= agreeing) return from(*forward_with_y_);
  forward_with_y_ = probes_.forward_with_y(exponents_);
  return from(*forward_with_y_);
}

double Findings::adjoint_error() {
  if (engine_.context().ranks().split)
    refuse("a solver over MPI has no operator whose adjoint could be checked");
  if (!engine_.matrix().facts().has_adjoint) refuse("this operator has no adjoint to check");
  return kept(adjoint_error_, [&] { return mismatch(Direction::adjoint); });
}

double Findings::asymmetry() {
  return kept(asymmetry_, [&] {
    if (engine_.matrix().facts().matrix_free) return mismatch(Direction::forward);
    const Comparison products = probes_.both_products(exponents_);
    if (products.difference_squared == 0) return 0.0;
    return std::sqrt(products.difference_squared / std::max(products.first_squared, products.second_squared));
  });
}

double Findings::asymmetry(KeptScales& scales) {
  return kept(scales.asymmetry, [&] {
    Passes& passes = engine_.passes();
    const double unit = std::ldexp(1.0, Exponents{.matrix = exponents_.matrix + scales.centre}.unit());
    const Probes::Vector x = probes_.random(engine_.matrix().facts().cols, 24, unit);
    passes.add_multiple(x.at, 0, {1, 0}, x.at.data, scales.columns.values.data());
    const Probes::Vector image = probes_.product(Direction::forward, x);
    const Metric<void> rows{.factors = scales.rows.values.data()};
    const double size = probes_.norm(image.at, rows);
    passes.add_multiple(image.at, 1, {-1, 0}, probes_.product(Direction::adjoint, x).at.data, nullptr);
    return probes_.norm(image.at, rows) / size;
  });
}

Findings::ForWeights& Findings::known_for(const LoadedWeights& weights) {
  if (weights.array == nullptr) return plain_;
  if (weighted_.revision != weights.revision) weighted_ = {weights.revision};
  return weighted_;
}

double Findings::squared_norm(const TermArrays<void>& arrays, std::optional<double>& known, int centre) {
  return kept(known, [&] { return probes_.squared_norm({.matrix = exponents_.matrix + centre}, arrays); });
}

double Findings::squared_norm(const LoadedWeights& weights) {
  return squared_norm({.weights = weights.array}, known_for(weights).squared_norm);
}

double Findings::brief_squared_norm(const LoadedWeights& weights) {
  constexpr int sweeps = 5;
  return kept(known_for(weights).brief_squared_norm,
              [&] { return probes_.squared_norm(exponents_, {.weights = weights.array}, sweeps); });
}

double Findings::rough_squared_norm(const LoadedWeights& weights) {
  return kept(known_for(weights).rough_squared_norm, [&] {
    return squared_magnitude(
        std::ldexp(probes_.first_product(engine_.matrix(), weights.array).gain, -exponents_.matrix));
  });
}

void Findings::raise_squared_norm(const LoadedWeights& weights, double shortfall) {
  if (std::optional<double>& known = known_for(weights).squared_norm) *known += shortfall;
}

}  // namespace warpsolve::detail
