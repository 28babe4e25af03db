// A prior, damping that varies, and smoothness, as rows under the matrix:
//
//     [ A ]       [ b     ]                        [ w        ]
//     [ I ] x  =  [ prior ]    with the weights    [ damp^2   ]
//     [ D ]       [ 0     ]                        [ smooth^2 ]
//
// So every method and preconditioner serves, and other values need only other weights. The new rows are
// scaled to the size of A's entries.
#include <cmath>

#include "kernels/core/with_scalar.hpp"
#include "solver/driver/reformulation/call.hpp"

namespace warpsolve::detail {
namespace {

template <class T>
CsrMatrix<T> penalty_rows(const Penalty& penalty, int cols, RealOf<T> size) {
  CsrMatrix<T> rows{0, cols};
  const auto add = [&](int column, RealOf<T> value) {
    rows.columns.push_back(column);
    rows.values.emplace_back(value);
  };
  for (int j = 0; j < cols && penalty.has_identity; ++j) {
    add(j, size);
    rows.offsets.push_back(rows.nnz());
  }
  for (int j = 0; j < cols; ++j) {
    for (int axis = 0; axis < penalty.image.axes; ++axis) {
      if (!penalty.image.has_next(j, axis)) continue;
      add(j, -size);
      add(j + penalty.image.strides[axis], size);
      rows.offsets.push_back(rows.nnz());
    }
  }
  rows.rows = std::ssize(rows.offsets) - 1;
  return rows;
}

Callbacks stacked_operator(Engine& top, Precision precision, const CsrArrays& rows) {
  struct Below {
    std::unique_ptr<Engine> engine;
    Probes::Vector y;
    Probes::Vector x;
  };
  const OperatorFacts& facts = top.matrix().facts();
  if (!facts.has_adjoint) refuse("a prior, damping factors and smoothness need the operator's adjoint");
  Probes probes(top, precision);
  const auto below = std::make_shared<Below>(
      Below{top.derive(precision.scalar, rows), probes.vector(rows.rows), probes.vector(rows.cols)});
  const std::size_t top_bytes = facts.rows * precision.bytes();
  const auto multiply = [](Engine& engine, Direction direction, Multiply<void> product, Stream stream) {
    engine.matrix().multiply(direction, {&product, 1}, stream);
  };
  const auto forward = [=, &top](const void* in, void* out, Stream stream) {
    multiply(top, Direction::forward, {nullptr, in, out}, stream);
    multiply(*below->engine, Direction::forward, {nullptr, in, below->y.at.data}, stream);
    top.context().allocator().copy(static_cast<std::byte*>(out) + top_bytes, below->y.at.data,
                                   below->y.memory.bytes());
  };
  const auto adjoint = [=, &top](const void* in, void* out, Stream stream) {
    top.context().allocator().copy(below->y.at.data, static_cast<const std::byte*>(in) + top_bytes,
                                   below->y.memory.bytes());
    multiply(top, Direction::adjoint, {nullptr, in, out}, stream);
    multiply(*below->engine, Direction::adjoint, {nullptr, below->y.at.data, below->x.at.data}, stream);
    top.passes().add_multiple({out, below->x.at.length}, 1, {1, 0}, below->x.at.data, nullptr);
  };
  return {facts.rows + rows.rows, facts.cols, top.context().location(), forward, adjoint};
}

const Derived& penalised_form(const Call& call, const Penalty& penalty) {
  auto& kept = call.matrix->penalised_form;
  if (kept && kept->first == penalty) return kept->second;
  kept.reset();
  const Precision precision = call.matrix->precision();
  const auto keep = [&](const GivenMatrix& matrix) {
    kept.emplace(penalty, call.matrix->derive(precision.scalar, matrix, *call.setup));
  };
  check_derived_rows(call.rows() + ((penalty.has_identity ? 1 : 0) + penalty.image.axes) * call.cols());
  with_scalar(precision.scalar, [&]<class T>(T /*scalar*/) {
    const CsrMatrix<T> rows = penalty_rows<T>(penalty, static_cast<int>(call.cols()),
                                              std::ldexp(RealOf<T>{1}, call.matrix->findings().exponent()));
    if (call.matrix->facts().matrix_free) {
      keep(stacked_operator(call.engine(), precision, csr_view(rows).arrays()));
    } else {
      call.engine().rearrange(std::array{Rearrangement{.below = csr_view(rows).arrays()}}, keep);
    }
  });
  return kept.value().second;
}

std::vector<double> weights_of_all_rows(const Call& call, const Penalty& penalty, std::int64_t rows) {
  const SolveOptions& options = call.options;
  const auto weight_for = [exponent = call.matrix->findings().exponent()](double factor, const char* name) {
    const double weight = squared_magnitude(std::ldexp(factor, -exponent));
    if (!std::isfinite(weight)) refuse("{} of {:.3g} is too large beside the matrix's entries", name, factor);
    return weight;
  };
  std::vector<double> weights = call.matrix->weights().values(options.weights);
  UserReals factors;
  if (const std::optional<TypedArray>& given = options.damp_factors.array())
    factors.read_sizes(call.engine(), call.matrix->precision(), *given, "the array of damping factors");
  for (std::int64_t j = 0; j < call.cols() && penalty.has_identity; ++j)
    weights.push_back(weight_for(options.damp * (options.damp_factors ? factors[j] : 1), "a damping"));
  weights.resize(rows, weight_for(options.smooth, "a smoothing"));
  return weights;
}

/// The summary's norms of r and b are of the matrix's own rows.
void measure_misfit(const Call& call, std::size_t column, void* b) {
  Probes probes(call.engine(), call.matrix->precision());
  const LoadedWeights weights = call.matrix->weights().load(call.options.weights);
  const Probes::Vector x = probes.vector(call.cols());
  call.memory().copy(x.at.data, call.x(column), x.memory.bytes());
  const Probes::Vector r = probes.product(Direction::forward, x);
  call.engine().passes().add_multiple(r.at, -1, {1, 0}, b, nullptr);
  Summary& summary = call.summaries[column];
  summary.residual_norm = std::ldexp(probes.norm(r.at, {weights.array}), weights.exponent);
  summary.rhs_norm = std::ldexp(probes.norm({b, call.rows()}, {weights.array}), weights.exponent);
  summary.damp = call.options.damp;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion)
void solve_with_penalty_rows(const Call& call) {
  const SolveOptions& options = call.options;
  const Penalty penalty{options.prior || options.damp_factors,
                        options.smooth > 0 ? image_shape(options.shape, call.cols()) : ImageShape{}};
  Call inner = call.on(penalised_form(call, penalty));
  inner.matrix->preconditioning().share_users(call.matrix->preconditioning());
  const std::vector<double> weights = weights_of_all_rows(call, penalty, inner.rows());
  inner.options.weights = derived_weights(weights);
  if (penalty.has_identity) inner.options.damp = 0;
  inner.options.smooth = 0;
  inner.options.prior = {};
  inner.options.damp_factors = {};
  // Damping too slight to act then still leaves the prior where A says nothing.
  inner.options.start_from_x = options.start_from_x || options.prior;

  Allocator& memory = call.memory();
  inner.systems.b_stride = inner.bytes_of(inner.rows());
  const auto b =
      memory.zeroed<std::byte>(static_cast<std::int64_t>(call.systems.count * inner.systems.b_stride));
  inner.systems.b = b.data();
  inner.systems.has_penalty_rows = true;
  const auto loss = memory.uninitialised<double>(1);
  for (std::size_t k = 0; k < call.systems.count; ++k) {
    std::byte* const column = b.data() + k * inner.systems.b_stride;
    memory.copy(column, call.b(k), call.bytes_of(call.rows()));
    if (!options.prior) continue;
    const VectorAt prior{column + call.bytes_of(call.rows()), call.cols()};
    memory.copy(prior.data, sets_of(*options.prior.array(), call.cols(), k).data, call.bytes_of(call.cols()));
    if (!std::isfinite(Probes(call.engine(), call.matrix->precision()).norm(prior)))
      refuse("the prior holds a NaN or an infinity, or its norm overflows");
    if (!options.start_from_x) memory.copy(call.x(k), prior.data, call.bytes_of(call.cols()));
    call.engine().passes().rescale(prior, call.matrix->findings().exponent(), nullptr, loss.data());
  }
  reformulate(inner);
  call.adopt_summaries();
  for (std::size_t k = 0; k < call.systems.count; ++k)
    measure_misfit(call, k, b.data() + k * inner.systems.b_stride);
}

}  // namespace warpsolve::detail
