#include "solver/driver/reformulation/call.hpp"

#include <algorithm>

#include "kernels/core/errors.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

bool has_several_sets(const std::optional<TypedArray>& array, std::int64_t length, std::size_t count) {
  return array && count > 1 && length > 0 && array->size == count * length;
}

bool arrays_differ(const OperatorFacts& matrix, const SolveOptions& options, std::size_t count) {
  return has_several_sets(options.weights.array(), matrix.rows, count) ||
         has_several_sets(options.damp_factors.array(), matrix.cols, count) ||
         has_several_sets(options.l1_factors.array(), matrix.cols, count);
}

/// How many columns from that one on have the same matrix and terms, and so can share their sweeps.
std::size_t alike_from(const Call& call, std::size_t first) {
  const SolveOptions& options = call.options;
  const std::size_t count = call.systems.count;
  if (call.systems.shares_b) return count;
  if (options.damp_rule != DampingRule::given || arrays_differ(call.matrix->facts(), options, count))
    return 1;
  if (call.dampings.empty()) return count;
  const auto rest = call.dampings.subspan(first);
  return std::ranges::find_if(rest, [&](double damp) { return damp != rest[0]; }) - rest.begin();
}

void check_counts(const Call& call) {
  const SolveOptions& options = call.options;
  const std::size_t count = call.systems.shares_b ? 1 : call.systems.count;
  if (!options.noises.empty() && options.noises.size() != count)
    refuse("there are {} noise levels, but b has {} columns", options.noises.size(), count);
  if (!call.systems.shares_b && !options.dampings.empty() &&
      (options.dampings.size() != count || options.damp_rule != DampingRule::given)) {
    refuse(
        "there are {} dampings, but b and x have {} columns: give one for each, or one column of b and a "
        "column "
        "of x for each damping{}",
        options.dampings.size(), count, options.damp_rule != DampingRule::given ? " and the chosen one" : "");
  }
  if (const std::optional<TypedArray>& prior = options.prior.array()) {
    const Precision precision = call.matrix->precision();
    if (prior->scalar != precision.scalar && (!options.real || prior->scalar != precision.real())) {
      refuse("the prior holds {}, but the solver is of {}: nothing is converted silently",
             to_string(prior->scalar), to_string(precision.scalar));
    }
    const bool is_stack = has_several_sets(prior, call.cols(), count);
    check_vector(call.engine(), is_stack ? sets_of(*prior, call.cols(), 0) : *prior, "the prior", false);
  }
}

}  // namespace

void solve_directly(const Call& call) {
  SolveOptions options = call.options;
  options.noises.assign(call.noises.begin(), call.noises.end());
  if (!call.noises.empty()) options.noise = call.noises[0];
  solve_afresh({*call.matrix, call.matrix->workspace(), *call.setup, options, *call.clock, call.systems,
                call.summaries});
}

void check_derived_rows(std::int64_t rows) {
  if (rows > max_dimension)
    refuse("these terms would give the matrix {} rows, and the most is {}", rows, max_dimension);
}

TypedArray sets_of(const TypedArray& array, std::int64_t length, std::size_t first, std::size_t count) {
  if (std::cmp_equal(array.size, length)) return array;
  TypedArray sets = array;
  sets.data = static_cast<const std::byte*>(array.data) + first * length * Precision{array.scalar}.bytes();
  sets.size = count * length;
  return sets;
}

Call Call::part(std::size_t first, std::size_t count) const {
  Call some = *this;
  some.summaries = summaries.subspan(first, count);
  some.systems.b = b(first);
  some.systems.x = x(first);
  some.systems.count = count;
  some.systems.first_column += first;
  some.systems.shares_b = false;
  SolveOptions& own = some.options;
  if (first < dampings.size()) own.damp = dampings[first];
  some.dampings = {};
  if (noises.size() > 1) some.noises = noises.subspan(first, count);
  const auto narrow = [&]<class Term>(Term& term, std::int64_t length) {
    if (has_several_sets(term.array(), length, systems.count))
      term = Term(sets_of(*term.array(), length, first, count));
  };
  narrow(own.weights, rows());
  narrow(own.damp_factors, cols());
  narrow(own.l1_factors, cols());
  narrow(own.prior, cols());
  return some;
}

Call Call::on(const Derived& derived) const {
  Call inner = *this;
  inner.matrix = derived.matrix.get();
  inner.setup = &derived.setup;
  inner.matrix->remedy_bytes = matrix->remedy_bytes;
  return inner;
}

Buffer<std::byte> Call::take_new_x() {
  systems.x_stride = bytes_of(cols());
  auto held = memory().zeroed<std::byte>(static_cast<std::int64_t>(systems.count * systems.x_stride));
  systems.x = held.data();
  return held;
}

void Call::adopt_summaries() const {
  for (Summary& summary : summaries) {
    std::string plan = std::move(summary.setup.plan);
    summary.setup = *setup;
    summary.setup.plan = std::move(plan);
  }
}

bool is_direct(const PreparedMatrix& matrix, const SolveOptions& options, std::size_t count) {
  return !(options.real && matrix.precision().complex()) && !has_penalty_rows(options) &&
         options.damp_rule == DampingRule::given && options.dampings.empty() && options.noises.empty() &&
         !options.iterate_every && options.method != Method::mlem &&
         !arrays_differ(matrix.facts(), options, count);
}

// NOLINTNEXTLINE(misc-no-recursion): each step leaves fewer options.
void reformulate(const Call& call) {
  const SolveOptions& options = call.options;
  if (alike_from(call, 0) < call.systems.count || (!call.systems.shares_b && !call.dampings.empty())) {
    for (std::size_t first = 0; first < call.systems.count; first += alike_from(call, first))
      reformulate(call.part(first, alike_from(call, first)));
  } else if (options.real && call.matrix->precision().complex()) {
    solve_for_real_x(call);
  } else if (call.systems.shares_b || options.damp_rule != DampingRule::given) {
    solve_hybrid(call);
  } else if (has_penalty_rows(options)) {
    solve_with_penalty_rows(call);
  } else if (options.method == Method::mlem) {
    solve_for_counts(call);
  } else {
    solve_directly(call);
  }
}

void solve_reformulated(PreparedMatrix& matrix, const Setup& setup, const Systems& systems,
                        const SolveOptions& options, std::span<Summary> summaries, const Stopwatch& clock) {
  if (matrix.ranks().split)
    require_splittable(options, arrays_differ(matrix.facts(), options, systems.count));
  const Call given{&matrix, &setup, options, systems, summaries, &clock};
  check_counts(given);
  if (systems.shares_b) check_hybrid(options);
  Call call = given;
  call.dampings = options.dampings;
  call.noises = options.noises;
  call.options.dampings.clear();
  call.options.noises.clear();
  call.systems.is_part = true;
  call.systems.names_columns = systems.count > 1 && !systems.shares_b;
  const Buffer<std::byte> x = call.take_new_x();
  Allocator& memory = call.memory();
  for (std::size_t k = 0; k < systems.count && options.start_from_x; ++k)
    memory.copy(call.x(k), given.x(k), call.systems.x_stride);
  const auto write = [&](std::size_t column, const void* from) {
    memory.copy(given.x(column), from, call.systems.x_stride);
    memory.wait();
  };
  Buffer<std::byte> b;  // Which may be x's array too.
  if (options.iterate_every) {
    call.systems.show = write;
    b = memory.copy_of(systems.b, static_cast<std::int64_t>((systems.count - 1) * systems.b_stride +
                                                            call.bytes_of(call.rows())));
    call.systems.b = b.data();
  }
  reformulate(call);
  for (std::size_t k = 0; k < systems.count; ++k) write(k, call.x(k));
  for (std::size_t k = 0; k < systems.count && systems.watcher != nullptr; ++k) systems.watcher->finished(k);
}

}  // namespace warpsolve::detail
