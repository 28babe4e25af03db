// A real x for a complex problem. Each row becomes two, of its real and its imaginary parts, so that the
// complex b is the real one as it lies in memory.
#include "solver/driver/reformulation/call.hpp"

namespace warpsolve::detail {
namespace {

Callbacks real_operator(Engine& engine, Precision precision) {
  const OperatorFacts& facts = engine.matrix().facts();
  if (!facts.has_adjoint) refuse("a real x needs the operator's adjoint");
  const auto x = std::make_shared<Probes::Vector>(Probes(engine, precision).vector(facts.cols));
  const auto forward = [&engine, x](const void* in, void* out, Stream stream) {
    engine.passes().from_reals(x->at, in);
    const Multiply<void> product{nullptr, x->at.data, out};
    engine.matrix().multiply(Direction::forward, {&product, 1}, stream);
  };
  const auto adjoint = [&engine, x](const void* in, void* out, Stream stream) {
    const Multiply<void> product{nullptr, in, x->at.data};
    engine.matrix().multiply(Direction::adjoint, {&product, 1}, stream);
    engine.passes().to_reals(x->at, out);
  };
  return {2 * facts.rows, facts.cols, engine.context().location(), forward, adjoint};
}

const Derived& real_form(const Call& call) {
  std::optional<Derived>& kept = call.matrix->real_form;
  if (kept) return *kept;
  const Precision precision = call.matrix->precision();
  const auto keep = [&](const GivenMatrix& matrix) {
    kept = call.matrix->derive(precision.real(), matrix, *call.setup);
  };
  check_derived_rows(2 * call.rows());
  if (call.matrix->facts().matrix_free) {
    keep(real_operator(call.engine(), precision));
  } else {
    call.engine().rearrange(std::array{Rearrangement{.splits_parts = true}}, keep);
  }
  return kept.value();
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion)
void solve_for_real_x(const Call& call) {
  const SolveOptions& options = call.options;
  if (traits_of(options.method).is_square() || options.method == Method::mlem || options.restart ||
      options.near_null)
    refuse("a real x makes this a least-squares problem, with twice the rows: use lsmr or landweber");
  const Preconditioner asked = options.precondition;
  if (call.matrix->preconditioning().has_users() &&
      (asked == Preconditioner::user || asked == Preconditioner::automatic ||
       asked == Preconditioner::unspecified))
    refuse("a real x takes no complex preconditioner of the user's: name another, or none");
  Call inner = call.on(real_form(call));
  inner.options.real = false;
  const Precision precision = call.matrix->precision();
  Passes& passes = call.engine().passes();
  Probes probes(call.engine(), precision);

  std::vector<double> weights;
  if (options.weights) {
    for (const double weight : call.matrix->weights().values(options.weights))
      weights.insert(weights.end(), 2, weight);
    inner.options.weights = derived_weights(weights);
  }
  std::vector<std::int64_t> subsets;
  for (const std::int64_t subset : options.row_subsets) subsets.insert(subsets.end(), 2, subset);
  if (!subsets.empty() && std::ssize(options.row_subsets) != call.rows())
    refuse("there are subsets for {} rows, but the matrix has {}", options.row_subsets.size(), call.rows());
  inner.options.row_subsets = subsets;
  Probes::Vector prior{};
  if (const std::optional<TypedArray>& given = options.prior.array();
      given && given->scalar == precision.scalar) {
    const auto length = static_cast<std::int64_t>(given->size);
    const Probes::Vector whole = probes.vector(length);
    prior = probes.vector(length);
    call.memory().copy(whole.at.data, given->data, call.bytes_of(length));
    passes.to_reals(whole.at, prior.at.data);
    inner.options.prior =
        Prior(TypedArray{{prior.at.data, given->size, call.engine().context().location()}, precision.real()});
  }
  if (call.systems.show) {
    inner.systems.show = [&](std::size_t column, const void* x) {
      const Probes::Vector complex = probes.vector(call.cols());
      passes.from_reals(complex.at, x);
      call.systems.show(column, complex.at.data);
    };
  }

  const Buffer<std::byte> x = inner.take_new_x();
  for (std::size_t k = 0; k < call.systems.count; ++k) passes.to_reals({call.x(k), call.cols()}, inner.x(k));
  reformulate(inner);
  for (std::size_t k = 0; k < call.systems.count; ++k)
    passes.from_reals({call.x(k), call.cols()}, inner.x(k));
  call.adopt_summaries();
}

}  // namespace warpsolve::detail
