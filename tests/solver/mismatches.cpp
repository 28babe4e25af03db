// Programs that must not compile. CMakeLists.txt chooses the case, and checks the compiler's message.
#include <warpsolve/solver.hpp>
#include <warpsolve/verify.hpp>

using Complex = std::complex<float>;

void use(warpsolve::Solver<Complex>& solver, const warpsolve::CsrMatrix<Complex>& a,
         const std::vector<Complex>& b, std::vector<Complex>& x) {
  const warpsolve::Summary summary = solver.solve(b, x);
  (void)warpsolve::verify(a, b, x, summary);
#ifdef CASE_REAL_RHS
  (void)solver.solve(std::vector<float>(3), x);
#elif defined(CASE_REAL_DEVICE_RHS)
  solver.multiply(warpsolve::DeviceSpan<float>(), x);
#elif defined(CASE_REAL_MATRIX)
  solver = warpsolve::Solver<Complex>(warpsolve::CsrMatrix<float>());
#elif defined(CASE_REAL_VERIFIED_RHS)
  (void)warpsolve::verify(a, std::vector<float>(3), x, summary);
#elif defined(CASE_REAL_COLUMNS)
  (void)solver.solve_many(warpsolve::columns(std::span<float>(), 1), warpsolve::columns(x, 1));
#elif defined(CASE_REAL_NEW_VALUES)
  solver.replace_values(warpsolve::CsrMatrix<float>());
#elif defined(CASE_COMPLEX_WEIGHTS)
  (void)solver.solve(b, x, {.weights = b});
#elif defined(CASE_CONST_SOLUTION)
  (void)solver.solve(x, b);
#elif defined(CASE_RAW_POINTER)
  (void)solver.solve(b.data(), x);
#elif defined(CASE_MIXED_MEMORY)
  warpsolve::csr_view(1, 1, a.offsets, a.columns, warpsolve::DeviceSpan<Complex>());
#endif
}
