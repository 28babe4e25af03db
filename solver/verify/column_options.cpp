#include "solver/verify/column_options.hpp"

#include "kernels/core/errors.hpp"
#include "kernels/core/precision.hpp"

namespace warpsolve::detail::verification {

ColumnOptions::ColumnOptions(const SolveOptions& options, std::span<const Summary> summaries,
                             std::int64_t rows, std::int64_t cols)
    : options_(options), summaries_(summaries), rows_(rows), cols_(cols) {
  const std::size_t chosen = options.damp_rule != DampingRule::given ? 1 : 0;
  if (!options.dampings.empty() && options.dampings.size() + chosen != summaries.size())
    refuse("there are {} dampings, but {} summaries", options.dampings.size() + chosen, summaries.size());
  if (options.noises.size() > 1 && options.noises.size() != summaries.size())
    refuse("there are {} noise levels, but {} summaries", options.noises.size(), summaries.size());
}

bool ColumnOptions::is_stack(const std::optional<TypedArray>& array, std::size_t length) const {
  return array && array->data != nullptr && array->size > length && array->size == length * summaries_.size();
}

template <class Term>
void ColumnOptions::select(Term& term, std::size_t length, std::size_t column) const {
  std::optional<TypedArray> array = term.array();
  if (!is_stack(array, length)) return;
  array->data =
      static_cast<const std::byte*>(array->data) + column * length * Precision{array->scalar}.bytes();
  array->size = length;
  term = Term(*array);
}

SolveOptions ColumnOptions::operator[](std::size_t column) const {
  SolveOptions own = options_;
  if (column < own.dampings.size()) {
    own.damp = own.dampings[column];
  } else if (own.damp_rule != DampingRule::given) {
    own.damp = summaries_[column].damp;
  }
  if (!own.noises.empty()) own.noise = own.noises[own.noises.size() > 1 ? column : 0];
  select(own.weights, rows_, column);
  select(own.damp_factors, cols_, column);
  select(own.l1_factors, cols_, column);
  select(own.prior, cols_, column);
  return own;
}

bool ColumnOptions::share_rows() const {
  return options_.dampings.empty() && options_.damp_rule == DampingRule::given &&
         !is_stack(options_.weights.array(), rows_) && !is_stack(options_.damp_factors.array(), cols_);
}

}  // namespace warpsolve::detail::verification
