// A^H W A + damp^2 I, in which crowded rows and columns count on the diagonal alone. A crowded row would fill
// it in. A crowded column would join all the others, and hide their structure; without it, a Krylov method
// takes at most two more iterations.
#pragma once

#include <algorithm>
#include <map>

#include "solver/preconditioners/inverse/common.hpp"
#include "solver/preconditioners/inverse/inverse.hpp"
#include "solver/survey/lines.hpp"

namespace warpsolve::detail::inverse {

struct Crowding {
  Buffer<bool> columns{};  ///< Empty if none is crowded.
  int longest_row = INT32_MAX;
  double terms = 0;  ///< Of the whole product.
};

struct DrawnEntry {
  int column;
  int row_length;
};

/// From entries drawn at random. Nothing is crowded if the whole product has at most so many terms.
template <class ContextType, class T>
Crowding crowding_of(ContextType& context, const CsrPointers<T>& a, double most_terms) {
  constexpr int drawn = 8192;
  if (a.nnz == 0) return {};
  Allocator& memory = context.allocator();
  const auto entries = memory.uninitialised<DrawnEntry>(drawn);
  context.for_each(drawn, [a, to = entries.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    const auto entry = static_cast<int>(scramble(k + 1) % a.nnz);
    const int row = search(0, a.rows, [&](int i) { return a.offsets[i + 1] > entry; });
    to[k] = {a.columns[entry], a.offsets[row + 1] - a.offsets[row]};
  });
  Crowding found;
  std::map<int, int> hits;
  for (const DrawnEntry& entry : memory.download(entries.data(), drawn)) {
    found.terms += static_cast<double>(entry.row_length) * a.nnz / drawn;
    ++hits[entry.column];
  }
  // Finite elements and cameras have shorter rows, and rays and documents longer ones.
  constexpr int longest_sparse_row = 32;
  if (found.terms <= most_terms) return found;
  found.longest_row = longest_sparse_row;
  // Such a column has twenty times the mean one's entries, and one in every fiftieth row.
  const double fewest_hits = std::max({16.0, 20.0 * drawn / a.cols, drawn / 50.0 * a.rows / a.nnz});
  std::vector<int> crowded;
  int their_hits = 0;
  for (const auto& [column, count] : hits) {
    if (count < fewest_hits) continue;
    crowded.push_back(column);
    their_hits += count;
  }
  // Those of a few cameras are the greater part of the problem, and leave its rows short.
  const bool are_the_rule =
      crowded.size() > 24 && their_hits > drawn / 2 && found.terms <= 1.0 * longest_sparse_row * a.nnz;
  if (crowded.empty() || are_the_rule) return found;
  found.columns = memory.zeroed<bool>(a.cols);
  const Buffer<int> listed = memory.upload(crowded);
  context.for_each(listed.size(), [from = listed.data(), to = found.columns.data()] WARPSOLVE_IN_CONTEXT(
                                      std::int64_t k) { to[from[k]] = true; });
  memory.wait();
  return found;
}

template <class ContextType, class Wide>
SharedCsr<Wide> plus_diagonal(ContextType& context, const CsrPointers<Wide>& a, const double* diagonal) {
  return csr_of<Wide>(context, a.rows, a.cols, [=] WARPSOLVE_IN_CONTEXT(int i, RowWriter<Wide>& row) {
    int k = a.offsets[i];
    const int end = a.offsets[i + 1];
    for (; k < end && a.columns[k] < i; ++k) row.add(a.columns[k], a.values[k]);
    const Wide own = k < end && a.columns[k] == i ? a.values[k++] : Wide{};
    row.add(i, own + make_scalar<Wide>(diagonal[i], 0));
    for (; k < end; ++k) row.add(a.columns[k], a.values[k]);
  });
}

template <class Wide>
struct NormalEquations {
  SharedCsr<Wide> matrix{};  ///< Null if it would be too large, or was declined.
  bool lacks_rows = false;
  bool lacks_columns = false;
  double seconds = infinity;  ///< If it was declined: what would let another try go further.
};

/// W^(1/2) A without its crowded lines. `is_apart` gets 1 for each crowded row.
template <class ContextType, class T>
SharedCsr<WideOf<T>> sparse_part(ContextType& context, const CsrPointers<T>& a, const Crowding& crowding,
                                 const Request& request, double* is_apart) {
  using Wide = WideOf<T>;
  return csr_of<Wide>(
      context, a.rows, a.cols,
      [=, is_crowded = crowding.columns.data(), longest = crowding.longest_row,
       weights = static_cast<const RealOf<T>*>(request.weights),
       scale = request.scale] WARPSOLVE_IN_CONTEXT(int i, RowWriter<Wide>& row) {
        const auto counts = [&](int k) { return is_crowded == nullptr || !is_crowded[a.columns[k]]; };
        int length = 0;
        for (int k = a.offsets[i]; k < a.offsets[i + 1] && length <= longest; ++k)
          length += counts(k) ? 1 : 0;
        is_apart[i] = length > longest ? 1 : 0;
        const double root = weights != nullptr ? std::sqrt(static_cast<double>(weights[i])) : 1;
        if (length > longest || root == 0) return;
        for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
          if (counts(k)) row.add(a.columns[k], root * (scale * convert<Wide>(a.values[k])));
        }
      });
}

template <class MatrixType, class T>
NormalEquations<WideOf<T>> normal_equations(MatrixType& matrix, SharedCsr<T> a, const Request& request) {
  using Wide = WideOf<T>;
  auto& context = matrix.context();
  Allocator& memory = context.allocator();
  // Factors are worth most if they are those of the whole, on which they may spend a tenth of their time.
  constexpr double seconds_per_term = 10 * 2e-9;
  const double most_entries =
      std::min({8.0 * a->nnz + 4e6, request.most_bytes / (3 * (sizeof(Wide) + sizeof(int))),
                static_cast<double>(default_block_entries - a->cols)});
  const double most_terms = std::min(1e9, 16 * most_entries);
  const bool is_whole = request.kind == Preconditioner::ilu;
  const Crowding crowding = crowding_of(
      context, a->pointers(), is_whole ? std::min(request.most_seconds / seconds_per_term, most_terms) : 1e4);
  const double seconds_for_whole =
      is_whole && crowding.terms <= most_terms ? 1.01 * crowding.terms * seconds_per_term : infinity;
  if (request.keeps_norm && crowding.longest_row < INT32_MAX) return {.seconds = seconds_for_whole};
  const auto rows_apart = memory.uninitialised<double>(a->rows);
  SharedCsr<Wide> kept = sparse_part(context, a->pointers(), crowding, request, rows_apart.data());
  a.reset();
  const double crowded_rows = extremes_of(context, rows_apart.data(), rows_apart.size()).count;
  NormalEquations<Wide> found{.lacks_rows = crowded_rows > 0,
                              .lacks_columns = crowding.columns.data() != nullptr};
  // Each such row may cost an iteration, and with few entries left there is little more than the diagonal.
  if (request.may_decline && crowded_rows > 50 && (is_whole || kept->nnz < 2.5 * kept->cols))
    return {.seconds = seconds_for_whole};
  found.matrix = product_of(context, adjoint_of(kept->pointers(), context.allocator())->pointers(),
                            kept->pointers(), static_cast<std::int64_t>(most_entries));
  kept.reset();
  if (!found.matrix || (!found.lacks_rows && !found.lacks_columns && request.damp == 0)) return found;

  const auto squares = [&](bool is_needed, const double* row_factors) {
    return is_needed ? line_squares(context, matrix, {request.scale, request.weights, row_factors}).columns
                     : memory.zeroed<double>(found.matrix->rows);
  };
  const Buffer<double> diagonal = squares(found.lacks_rows, rows_apart.data());
  const Buffer<double> whole = squares(found.lacks_columns, nullptr);
  context.for_each(diagonal.size(),
                   [to = diagonal.data(), of_whole = whole.data(), is_crowded = crowding.columns.data(),
                    damp = request.damp] WARPSOLVE_IN_CONTEXT(std::int64_t j) {
                     to[j] = (is_crowded != nullptr && is_crowded[j] ? of_whole[j] : to[j]) + damp * damp;
                   });
  found.matrix = plus_diagonal(context, found.matrix->pointers(), diagonal.data());
  return found;
}

}  // namespace warpsolve::detail::inverse
