// Pictures as SVG text, whose size is bounded whatever the data's. `name` is the matrix's, and may be any
// bytes.
#pragma once

#include <string>
#include <string_view>
#include <warpsolve/csr.hpp>

#include "apps/report/report.hpp"

namespace warpsolve::report {

/// Of the histories in the report's summaries.
std::string convergence_plot(const SolveReport& report, std::string_view name);

/// Stored zeros are left out.
template <Scalar T>
std::string sparsity_plot(const CsrMatrix<T>& matrix, std::string_view name);

}  // namespace warpsolve::report
