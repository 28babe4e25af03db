#include "solver/term_loader.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/cones/partition.hpp"
#include "kernels/core/errors.hpp"
#include "solver/method_choice.hpp"
#include "solver/operand_checks.hpp"
#include "solver/spectrum.hpp"

namespace warpsolve::detail {
namespace {

/// The nearest float that is no further from `inward`, so that x in single still meets a bound given in
/// double.
double narrowed(double bound, float inward) {
  if (std::abs(bound) > largest_real<float>) return std::copysign(infinity, bound);
  const auto rounded = static_cast<float>(bound);
  return (inward > 0 ? rounded < bound : rounded > bound) ? std::nextafter(rounded, inward) : rounded;
}

/// A long cone's pieces each read all the others' sums, so both their length and their number grow as its
/// root.
std::vector<ConePiece> cut_into_pieces(const cones::Partition& cones) {
  constexpr int longest_whole = 32;
  std::vector<ConePiece> pieces;
  for (const bool wants_long : {true, false}) {
    for (std::int64_t cone = 0; cone < cones.count(); ++cone) {
      const auto head = static_cast<int>(cones.start(cone));
      const auto size = static_cast<int>(cones.size(cone));
      if ((size > longest_whole) != wants_long) continue;
      const int length = std::max(longest_whole, static_cast<int>(std::sqrt(size) / 2));
      const auto first_piece = static_cast<int>(pieces.size());
      for (int first = head; first < head + size; first += length) {
        pieces.push_back({first, std::min(first + length, head + size), head, first_piece,
                          wants_long ? ceil_div(size, length) : 0});
      }
    }
  }
  return pieces;
}

}  // namespace

double TermLoader::Reals::operator[](std::int64_t i) const {
  const auto as = [&](auto value) {
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    return static_cast<double>(value);
  };
  return width == sizeof(float) ? as(0.0F) : as(0.0);
}

LoadedTerms TermLoader::load(const SolveOptions& options, Method method) {
  const bool preconditioned = options.precondition == Preconditioner::diagonal;
  if (engine_.facts().matrix_free && (preconditioned || options.weights.is_sirt())) {
    refuse("{} the matrix's entries, which an operator does not give: {}",
           preconditioned ? "the diagonal preconditioner needs" : "sirt weights need",
           preconditioned ? "scale inside its callbacks instead" : "pass the weights as an array");
  }
  if (precision_.complex() && (options.lower || options.upper || !options.cones.empty())) {
    refuse("bounds and cones need a real x, and this problem is complex: l1 and damping work with it");
  }
  LoadedTerms terms{{.method = method, .traced = options.record_history}, {matrix_exponent_}};
  Recipe& recipe = terms.recipe;
  if (options.weights) {
    load_weights(options.weights);
    recipe.add(Term::weights);
    terms.exponents.weights = weight_exponent_;
  }
  terms.damp = std::ldexp(options.damp, -terms.exponents.matrix_norm());
  if (terms.damp > std::ldexp(1.0, precision_.headroom())) {
    refuse(
        "the damping {:.3g} is over 2^{} times the matrix's entries, too much for {}: x is then just A^H b / "
        "damp^2",
        options.damp, precision_.headroom(), to_string(precision_.scalar));
  }
  if (options.lower || options.upper) load_bounds(options, recipe);
  if (!options.cones.empty()) load_cones(options.cones, recipe);
  if (preconditioned && is_square_method(method)) {
    load_jacobi(method == Method::cg);
    recipe.add(Term::inverse_diagonal);
  } else if (preconditioned) {
    load_scaling(terms);
    recipe.add(Term::scaling);
  }
  recipe.general = recipe.arrays.any() || recipe.bounded || terms.damp > 0 || options.l1 > 0;
  return terms;
}

void TermLoader::read(const RealArray& array, const char* name, bool spans_rows, Reals& into) {
  if (array.scalar != precision_.real()) {
    refuse("{} holds {}, but a solver of {} needs {}: nothing is converted silently", name,
           to_string(array.scalar), to_string(precision_.scalar), to_string(precision_.real()));
  }
  check_vector(engine_, array, name, spans_rows);
  into.width = precision_.real_bytes();
  into.bytes.resize(array.size * into.width);
  engine_.copy_to_host(into.bytes.data(), array.data, into.bytes.size());
}

void TermLoader::upload_reals(Term term, const std::vector<double>& values) {
  if (precision_.single()) {
    const std::vector<float> narrow(values.begin(), values.end());
    engine_.upload(term, narrow.data(), narrow.size() * sizeof(float));
  } else {
    engine_.upload(term, values.data(), values.size() * sizeof(double));
  }
}

void TermLoader::load_weights(const Weights& weights) {
  if (weights.is_sirt()) {
    if (held_weights_ == HeldWeights::sirt) return;
    std::vector<double> values = engine_.row_sums(std::ldexp(1.0, -matrix_exponent_));
    for (double& value : values) value = value > 0 ? std::min(1 / value, largest_real<double>) : 0;
    upload_weights(std::move(values), -matrix_exponent_);
    held_weights_ = HeldWeights::sirt;
    return;
  }
  read(*weights.array(), "the array of weights", true, incoming_);
  const bool unchanged = held_weights_ == HeldWeights::given && incoming_.bytes == weights_.bytes;
  if (engine_.facts().ranks->largest(unchanged ? 0 : 1) == 0) return;
  std::vector<double> values(engine_.facts().rows);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = incoming_[i];
    if (values[i] < 0 || !std::isfinite(values[i]))
      refuse("weights[{}] is {}; a weight must be finite and not negative", i, values[i]);
  }
  upload_weights(std::move(values), 0);
  weights_ = incoming_;
  held_weights_ = HeldWeights::given;
}

/// The true weights are these times 2^exponent.
void TermLoader::upload_weights(std::vector<double> weights, int exponent) {
  held_weights_ = HeldWeights::none;
  weighted_squared_.reset();
  weighted_lines_.reset();
  scaling_for_.reset();
  const double largest = engine_.facts().ranks->largest(std::accumulate(
      weights.begin(), weights.end(), 0.0, [](double a, double b) { return std::max(a, b); }));
  weight_exponent_ = largest > 0 ? (std::ilogb(largest) + exponent) / 2 : 0;
  // In two steps, since the whole factor may be beyond double's range.
  const int shift = exponent - 2 * weight_exponent_;
  const double first = std::ldexp(1.0, shift / 2);
  const double second = std::ldexp(1.0, shift - shift / 2);
  for (double& weight : weights) weight = weight * first * second;
  upload_reals(Term::weights, weights);
}

void TermLoader::load_bounds(const SolveOptions& options, Recipe& recipe) {
  recipe.bounded = true;
  recipe.lower = options.lower.value().value_or(-infinity);
  recipe.upper = options.upper.value().value_or(infinity);
  if (precision_.single()) {
    constexpr float far = std::numeric_limits<float>::infinity();
    const double lower = narrowed(recipe.lower, far);
    const double upper = narrowed(recipe.upper, -far);
    if (lower == infinity || upper == -infinity)
      refuse("a bound leaves x beyond the range of float32: use double precision");
    recipe.lower = std::min(lower, upper);  // They cross if no float lies between them.
    recipe.upper = upper;
  }
  const auto load_array = [&](const Bound& bound, Term term, const char* name, Reals& into) {
    if (!bound.array()) return;
    read(*bound.array(), name, false, into);
    engine_.upload(term, bound.array()->data, into.bytes.size());
    recipe.add(term);
  };
  load_array(options.lower, Term::lower, "the array of lower bounds", incoming_);
  load_array(options.upper, Term::upper, "the array of upper bounds", upper_);
  if (!recipe.has(Term::lower) && !recipe.has(Term::upper)) return;
  for (std::int64_t j = 0; j < engine_.facts().cols; ++j) {
    const double lower = recipe.has(Term::lower) ? incoming_[j] : recipe.lower;
    const double upper = recipe.has(Term::upper) ? upper_[j] : recipe.upper;
    if (!leave_room(lower, upper))
      refuse("the bounds on x[{}] are {} and {}, which no number lies within", j, lower, upper);
  }
}

void TermLoader::load_cones(std::span<const std::int64_t> sizes, Recipe& recipe) {
  if (!std::equal(sizes.begin(), sizes.end(), cone_sizes_.begin(), cone_sizes_.end())) {
    const cones::Partition cones(sizes);
    if (cones.length() != engine_.facts().cols) {
      refuse("the cones' sizes add up to {}, but the matrix has {} columns", cones.length(),
             engine_.facts().cols);
    }
    cone_sizes_.clear();
    scaling_for_.reset();
    const std::vector<ConePiece> pieces = cut_into_pieces(cones);
    engine_.upload(Term::pieces, pieces.data(), pieces.size() * sizeof(ConePiece));
    piece_count_ = std::ssize(pieces);
    long_piece_count_ = std::count_if(pieces.begin(), pieces.end(),
                                      [](const ConePiece& piece) { return piece.piece_count > 0; });
    cone_sizes_.assign(sizes.begin(), sizes.end());
  }
  recipe.add(Term::pieces);
  recipe.piece_count = piece_count_;
  recipe.long_piece_count = long_piece_count_;
}

void TermLoader::load_scaling(const LoadedTerms& terms) {
  const ScalingFor wanted{terms.recipe.has(Term::weights), terms.recipe.has(Term::pieces), terms.damp};
  if (scaling_for_ == wanted) return;
  scaling_for_.reset();
  scaled_squared_.reset();
  std::vector<double> factors = engine_.column_squares(wanted.weighted, std::ldexp(1.0, -matrix_exponent_));
  if (wanted.cones) {
    // Only a cone that is scaled as a whole stays a cone.
    auto first = factors.begin();
    for (const std::int64_t size : cone_sizes_)
      first = std::fill_n(first, size, *std::max_element(first, first + size));
  }
  most_scaled_damp_squared_ = 0;
  const double most = std::ldexp(1.0, precision_.headroom());
  for (double& factor : factors) {
    const double squares = factor + terms.damp * terms.damp;
    factor = squares > 0 ? std::min(1 / std::sqrt(squares), most) : 1;
    most_scaled_damp_squared_ = std::max(most_scaled_damp_squared_, squared_magnitude(terms.damp * factor));
  }
  upload_reals(Term::scaling, factors);
  scaling_for_ = wanted;
}

/// CG needs a definite preconditioner, so it takes the diagonal's magnitudes. A zero is left unscaled.
void TermLoader::load_jacobi(bool definite) {
  if (jacobi_is_definite_ == definite) return;
  jacobi_is_definite_.reset();
  const double least = std::ldexp(1.0, -2 * precision_.headroom());
  std::vector<double> parts;
  for (std::complex<double> entry : engine_.diagonal()) {
    entry *= std::ldexp(1.0, -matrix_exponent_);
    const double size = std::abs(entry);
    const std::complex<double> inverse =
        size == 0 ? 1 : (definite ? 1 : std::conj(entry) / size) / std::max(size, least);
    parts.push_back(inverse.real());
    if (precision_.complex()) parts.push_back(inverse.imag());
  }
  upload_reals(Term::inverse_diagonal, parts);
  jacobi_is_definite_ = definite;
}

std::optional<double>& TermLoader::known_squared(bool weighted, bool scaled) {
  return scaled ? scaled_squared_ : (weighted ? weighted_squared_ : plain_squared_);
}

double TermLoader::estimate(bool weighted, bool scaled) {
  std::optional<double>& known = known_squared(weighted, scaled);
  if (known || engine_.facts().cols == 0) return known.value_or(0);
  const Tridiagonal found = engine_.tridiagonalise({matrix_exponent_}, weighted, scaled);
  const double squared = largest_eigenvalue(found);
  // A NaN ends the process. An operator may have given it only that once.
  if (std::isfinite(found.below.at(found.size - 1))) known = squared;
  return squared;
}

LineScales TermLoader::line_scales(const LoadedTerms& terms) {
  const bool weighted = terms.recipe.has(Term::weights);
  std::optional<LineScales>& known = weighted ? weighted_lines_ : plain_lines_;
  if (!known) known = measure_line_scales(engine_, matrix_exponent_, weighted);
  return *known;
}

double TermLoader::squared_norm(const LoadedTerms& terms) {
  return estimate(terms.recipe.has(Term::weights), false) + terms.damp * terms.damp;
}

double TermLoader::squared_norm_with_scaling(const LoadedTerms& terms) {
  if (!terms.recipe.has(Term::scaling)) return squared_norm(terms);
  return estimate(terms.recipe.has(Term::weights), true) + most_scaled_damp_squared_;
}

void TermLoader::raise_squared_norm(const LoadedTerms& terms, double squared) {
  const double shortfall = squared - squared_norm_with_scaling(terms);
  if (auto& known = known_squared(terms.recipe.has(Term::weights), terms.recipe.has(Term::scaling)))
    *known += std::max(0.0, shortfall);
}

}  // namespace warpsolve::detail
