#include <algorithm>
#include <memory>
#include <stop_token>
#include <warpsolve/solver.hpp>

#include "apps/c_api/arrays.hpp"
#include "apps/c_api/boundary.hpp"
#include "apps/c_api/options.hpp"
#include "apps/c_api/summary.hpp"
#include "solver/options/terms.hpp"

using namespace warpsolve;
using namespace warpsolve::c_api;

struct warpsolve_solver : detail::UntypedSolver {
  using UntypedSolver::UntypedSolver;

  [[nodiscard]] detail::Operand<const void> input(const warpsolve_array& array, const char* name) const {
    return operand<const void>(array, setup().scalar, name);
  }
  [[nodiscard]] detail::Operand<void> output(const warpsolve_array& array, const char* name) const {
    return operand<void>(array, setup().scalar, name);
  }

  bool takes_real_values = false;
};

namespace {

ScalarType complex_of(ScalarType scalar) {
  if (scalar == ScalarType::float32) return ScalarType::complex64;
  return scalar == ScalarType::float64 ? ScalarType::complex128 : scalar;
}

ScalarType real_of(ScalarType scalar) {
  if (scalar == ScalarType::complex64) return ScalarType::float32;
  return scalar == ScalarType::complex128 ? ScalarType::float64 : scalar;
}

/// For a solver of that complex type.
detail::CsrArrays real_or_complex_arrays(const warpsolve_csr& matrix, ScalarType scalar) {
  const ScalarType given = scalar_of(matrix.values.type, "the array of values");
  if (given == scalar || complex_of(given) != scalar) return csr_arrays(matrix, scalar);
  detail::CsrArrays arrays = csr_arrays(matrix, given);
  arrays.real_values = true;
  return arrays;
}

void check_callback(std::int32_t code, const char* name) {
  if (code != 0)
    throw Failure(WARPSOLVE_CALLBACK_FAILED, fmt::format("the {} callback returned {}", name, code));
}

detail::Callbacks::Apply checked_product(warpsolve_product product, void* context, const char* name) {
  if (product == nullptr) return {};
  return [=](const void* in, void* out, Stream stream) {
    check_callback(product(context, in, out, stream), name);
  };
}

Prox checked_prox(const warpsolve_options& given, ScalarType scalar) {
  return {[prox = given.prox, context = given.prox_context, type = code_of(scalar),
           memory = code_of(given.prox_memory)](void* z, std::size_t size, double step, Stream stream) {
            check_callback(prox(context, {z, static_cast<std::int64_t>(size), type, memory}, step, stream),
                           "prox");
          },
          scalar, given.prox_memory};
}

SolveOptions solve_options(const warpsolve_options& given, ScalarType scalar) {
  SolveOptions options = given.settings.solve;
  if (given.prox != nullptr) options.prox = checked_prox(given, options.real ? real_of(scalar) : scalar);
  if (given.progress == nullptr) return options;
  std::stop_source stop;
  options.cancel = stop.get_token();
  options.on_progress = [stop, progress = given.progress,
                         context = given.progress_context](const Progress& at) {
    if (stop.stop_requested()) return;
    const auto column = static_cast<std::int64_t>(at.column);
    if (progress(context, column, at.iteration, at.residual_norm, at.normal_residual_norm) != 0)
      stop.request_stop();
  };
  return options;
}

/// `solve` returns each column's Summary.
template <class Solve>
warpsolve_code report(warpsolve_summary** wanted, Solve solve) {
  return guarded([&] {
    if (wanted != nullptr) *wanted = nullptr;
    auto owner = std::make_unique<warpsolve_summary>(solve());
    const warpsolve_summary& summary = *owner;
    const auto unsolved = std::ranges::find_if_not(summary.columns, &Summary::has_answer);
    std::string why;
    if (unsolved != summary.columns.end()) {
      const auto column = unsolved - summary.columns.begin();
      why = fmt::format("{}the solve ended as {}. {}",
                        summary.columns.size() > 1 ? fmt::format("column {}: ", column) : "",
                        to_string(unsolved->status), summary.warnings[column]);
    }
    if (wanted != nullptr) *wanted = owner.release();
    if (!why.empty()) throw Failure(WARPSOLVE_NO_ANSWER, why);
  });
}

}  // namespace

warpsolve_code warpsolve_solver_create(warpsolve_solver** solver, const warpsolve_csr* matrix,
                                       const warpsolve_options* options) {
  return create(solver, [&] {
    const ScalarType scalar = scalar_of(present(matrix, "the matrix").values.type, "the array of values");
    return warpsolve_solver(scalar, csr_arrays(*matrix, scalar), or_defaults(options).settings.solver);
  });
}

warpsolve_code warpsolve_solver_create_complex(warpsolve_solver** solver, const warpsolve_csr* matrix,
                                               const warpsolve_options* options) {
  return create(solver, [&] {
    const ScalarType scalar =
        complex_of(scalar_of(present(matrix, "the matrix").values.type, "the array of values"));
    warpsolve_solver made(scalar, real_or_complex_arrays(*matrix, scalar),
                          or_defaults(options).settings.solver);
    made.takes_real_values = true;
    return made;
  });
}

warpsolve_code warpsolve_solver_create_from_operator(warpsolve_solver** solver,
                                                     const warpsolve_operator* matrix,
                                                     const warpsolve_options* options) {
  return create(solver, [&] {
    const warpsolve_operator& a = present(matrix, "the operator");
    const detail::Callbacks callbacks{a.rows, a.cols, memory_of(a.memory, "the operator"),
                                      checked_product(a.forward, a.context, "forward"),
                                      checked_product(a.adjoint, a.context, "adjoint")};
    return warpsolve_solver(scalar_of(a.type, "the operator"), callbacks,
                            or_defaults(options).settings.solver);
  });
}

void warpsolve_solver_destroy(warpsolve_solver* solver) { delete solver; }

warpsolve_code warpsolve_solver_replace_values(warpsolve_solver* solver, const warpsolve_csr* matrix) {
  return guarded([&] {
    const ScalarType scalar = present(solver, "the solver").setup().scalar;
    const auto arrays_of = solver->takes_real_values ? real_or_complex_arrays : csr_arrays;
    solver->replace_values(arrays_of(present(matrix, "the matrix"), scalar));
  });
}

warpsolve_code warpsolve_solver_number(warpsolve_solver* solver, const char* name, double* value) {
  return guarded([&] {
    const Setup& setup = present(solver, "the solver").setup();
    // The last ones take work, so each is worked out only if asked for.
    const std::string_view wanted = text_of(name, "the name");
    look_up(name, value,
            {{"rows", setup.rows},
             {"cols", setup.cols},
             {"nnz", setup.nnz},
             {"matrix_bytes", setup.matrix_bytes},
             {"seconds", setup.seconds},
             {"peak_device_bytes", wanted == "peak_device_bytes" ? solver->peak_device_bytes() : 0},
             {"matrix_norm", wanted == "matrix_norm" ? solver->matrix_norm() : 0},
             {"adjoint_error", wanted == "adjoint_error" ? solver->adjoint_error() : 0}});
  });
}

warpsolve_code warpsolve_solver_text(const warpsolve_solver* solver, const char* name, const char** value) {
  return guarded([&] {
    const Setup& setup = present(solver, "the solver").setup();
    look_up(name, value,
            {{"backend", to_string(setup.backend).data()},
             {"device", setup.device.c_str()},
             {"plan", setup.plan.c_str()},
             {"scalar", to_string(setup.scalar).data()}});
  });
}

warpsolve_code warpsolve_solve(warpsolve_solver* solver, warpsolve_array b, warpsolve_array x,
                               const warpsolve_options* options, warpsolve_summary** summary) {
  return report(summary, [&] {
    const auto rhs = present(solver, "the solver").input(b, "b");
    std::vector<Summary> one(1);
    one[0] = solver->solve(rhs, solver->output(x, "x"),
                           solve_options(or_defaults(options), solver->setup().scalar));
    return one;
  });
}

warpsolve_code warpsolve_solve_many(warpsolve_solver* solver, int64_t count, warpsolve_array b,
                                    warpsolve_array x, const warpsolve_options* options,
                                    warpsolve_summary** summary) {
  return report(summary, [&] {
    if (count < 0) refuse("the number of columns is {}; it must not be negative", count);
    const auto columns = static_cast<std::size_t>(count);
    const auto rhs = present(solver, "the solver").input(b, "b");
    const SolveOptions chosen = solve_options(or_defaults(options), solver->setup().scalar);
    return solver->solve_many({{rhs, columns}},
                              {{solver->output(x, "x"), detail::solution_count(chosen, columns)}}, chosen);
  });
}

warpsolve_code warpsolve_multiply(warpsolve_solver* solver, warpsolve_array x, warpsolve_array y) {
  return guarded([&] {
    const auto in = present(solver, "the solver").input(x, "x");
    solver->multiply(in, solver->output(y, "y"), false);
  });
}

warpsolve_code warpsolve_multiply_adjoint(warpsolve_solver* solver, warpsolve_array y, warpsolve_array x) {
  return guarded([&] {
    const auto in = present(solver, "the solver").input(y, "y");
    solver->multiply(in, solver->output(x, "x"), true);
  });
}

warpsolve_code warpsolve_solver_set_preconditioner(warpsolve_solver* solver, const warpsolve_csr* inverse) {
  return guarded([&] {
    const ScalarType scalar = present(solver, "the solver").setup().scalar;
    if (inverse == nullptr) {
      solver->clear_preconditioner();
      return;
    }
    solver->set_preconditioner(csr_arrays(*inverse, scalar));
  });
}

warpsolve_code warpsolve_solver_set_preconditioner_operator(warpsolve_solver* solver,
                                                            const warpsolve_operator* inverse) {
  return guarded([&] {
    const ScalarType scalar = present(solver, "the solver").setup().scalar;
    if (inverse == nullptr) {
      solver->clear_preconditioner();
      return;
    }
    const Memory memory =
        untyped_operand({nullptr, 0, inverse->type, inverse->memory}, scalar, "the preconditioner").memory;
    solver->set_preconditioner(
        detail::Callbacks{inverse->rows, inverse->cols, memory,
                          checked_product(inverse->forward, inverse->context, "preconditioner's")});
  });
}

warpsolve_code warpsolve_precondition(warpsolve_solver* solver, warpsolve_array r, warpsolve_array z,
                                      const warpsolve_options* options) {
  return guarded([&] {
    const auto in = present(solver, "the solver").input(r, "r");
    solver->precondition(in, solver->output(z, "z"), or_defaults(options).settings.solve);
  });
}
