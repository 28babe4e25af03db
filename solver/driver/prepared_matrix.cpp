#include "solver/driver/prepared_matrix.hpp"

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {

PreparedMatrix::PreparedMatrix(std::shared_ptr<Engine> engine, ScalarType scalar, bool check_operator)
    : engine_(std::move(engine)),
      precision_{scalar},
      is_trusted_(!check_operator && facts().matrix_free),
      findings_(std::in_place, *engine_, precision_, is_trusted_),
      weights_(std::in_place, *engine_, precision_, findings_->exponent()),
      constraints_(*engine_, precision_),
      preconditioning_(*engine_, precision_),
      inverses_{
          {{*engine_, precision_}, {*engine_, precision_}, {*engine_, precision_}, {*engine_, precision_}}},
      scales_(*engine_),
      workspace_(engine_->context().allocator(), precision_, facts().rows, facts().cols) {}

PreparedMatrix::~PreparedMatrix() {
  engine_->close();
  release_derived();
}

std::unique_ptr<PreparedMatrix> PreparedMatrix::sibling() const {
  auto other = std::make_unique<PreparedMatrix>(engine_, precision_.scalar);
  other->deterministic = deterministic;
  return other;
}

Program& PreparedMatrix::program(const Recipe& recipe) {
  Recipe variant = recipe;
  variant.restart = 0;
  for (const auto& [known, program] : programs_) {
    if (known == variant) return *program;
  }
  return *programs_.emplace_back(variant, engine_->make_program(recipe)).second;
}

NullSpace& PreparedMatrix::null_space(const LoadedWeights& weights) {
  NullSpace& known = null_spaces_[weights.array != nullptr ? 1 : 0];
  if (known.weights_revision != weights.revision) known = {weights.revision};
  return known;
}

const KeptSubsets& PreparedMatrix::subsets(const SolveOptions& options) {
  if (!subsets_ || !subsets_->suits(options))
    subsets_.emplace(*engine_, precision_, findings().exponent(), options);
  const bool is_for_counts = options.method == Method::mlem;
  if (subsets_->has_negative_entries() && is_for_counts)
    refuse("mlem needs a matrix with no negative entry: use sirt or landweber, with a lower bound of 0");
  if (facts().matrix_free && (subsets_->has_negative_entries() || precision_.complex())) {
    refuse(
        "sirt needs the sums of |A|, which an operator gives only if it is real and has no negative entry: "
        "use "
        "landweber");
  }
  return *subsets_;
}

Derived PreparedMatrix::derive(ScalarType scalar, const GivenMatrix& matrix, Setup setup) const {
  auto derived = std::make_unique<PreparedMatrix>(engine_->derive(scalar, matrix), scalar, !is_trusted_);
  derived->deterministic = deterministic;
  setup.scalar = scalar;
  setup.rows = setup.local_rows = derived->facts().rows;
  setup.nnz = derived->facts().nnz;
  setup.plan = derived->facts().plan;
  return {std::move(derived), std::move(setup)};
}

void PreparedMatrix::release_derived() {
  real_form.reset();
  penalised_form.reset();
  subsets_.reset();
}

void PreparedMatrix::replace_values(const CsrArrays& arrays) {
  if (facts().matrix_free) refuse("an operator has no values to replace: make a new Solver when it changes");
  if (ranks().split) refuse("a solver over MPI takes no new values: make a new one");
  check_shape(arrays);
  if (arrays.rows != facts().rows || arrays.cols != facts().cols) {
    refuse("the new matrix is {} x {}, but this solver's is {} x {}: make a new Solver", arrays.rows,
           arrays.cols, facts().rows, facts().cols);
  }
  if (arrays.memory == Memory::device)
    engine_->context().check_location(arrays.offsets.data, arrays.memory, "the new matrix");
  engine_->matrix().replace_values(arrays);
  programs_.clear();
  release_derived();
  findings_.emplace(*engine_, precision_);
  forget_findings();
  engine_->context().allocator().trim();
}

void PreparedMatrix::forget_findings() {
  findings_->forget();
  weights_.emplace(*engine_, precision_, findings_->exponent());
  preconditioning_.forget();
  for (KeptInverse& inverse : inverses_) inverse.outdate();
  scales_.forget();
  null_spaces_ = {};
}

}  // namespace warpsolve::detail
