#include <chrono>
#include <cmath>
#include <cstdint>
#include <utility>

#include "apps/python/bridge.hpp"

namespace warpsolve::python {
namespace {

using Clock = std::chrono::steady_clock;
using Summary = Owned<warpsolve_summary, warpsolve_summary_destroy>;

// Taking the GIL can cost a wait of 5 ms for another thread, so Ctrl-C is looked for this rarely.
constexpr auto signal_period = std::chrono::milliseconds(50);

nb::dict fields_of(const warpsolve_summary* summary, std::int64_t column) {
  const auto text = [&](const char* name) {
    return get<const char*>(warpsolve_summary_text, summary, column, name);
  };
  const auto number = [&](const char* name) {
    return get<double>(warpsolve_summary_number, summary, column, name);
  };
  nb::dict fields;
  for (const char* name : {"status", "method", "precondition", "solution", "warnings"})
    fields[name] = text(name);
  for (const char* name : {"stopped_by", "abandoned_method"}) {
    const char* const value = text(name);
    fields[name] = *value == '\0' ? nb::none() : nb::cast(value);
  }
  for (const char* name : {"tolerance", "rhs_norm", "residual_norm", "normal_residual_norm", "solution_norm",
                           "seconds", "precondition_seconds", "damp"})
    fields[name] = number(name);
  for (const char* name : {"matrix_norm", "condition_estimate", "error_estimate", "step"}) {
    const double value = number(name);
    fields[name] = std::isnan(value) ? nb::none() : nb::cast(value);
  }
  fields["multigrid"] = nb::none();
  if (*text("level_sizes") != '\0') {
    nb::dict multigrid;
    multigrid["level_sizes"] = text("level_sizes");
    multigrid["operator_complexity"] = number("operator_complexity");
    multigrid["block_size"] = static_cast<int>(number("block_size"));
    for (const char* name : {"single_precision", "lean", "refreshed"}) multigrid[name] = number(name) != 0;
    fields["multigrid"] = multigrid;
  }
  fields["has_answer"] = number("has_answer") != 0;
  fields["iterations"] = static_cast<std::int64_t>(number("iterations"));
  const double subsets = number("subsets");
  fields["subsets"] = std::isnan(subsets) ? nb::none() : nb::cast(static_cast<int>(subsets));

  const auto length = static_cast<std::int64_t>(number("history_length"));
  nb::bytearray history;
  history.resize(2 * length * sizeof(double));
  auto* norms = static_cast<double*>(history.data());
  for (const char* name : {"residual_norm", "normal_residual_norm"}) {
    check(
        warpsolve_summary_history(summary, column, name, {norms, length, WARPSOLVE_FLOAT64, WARPSOLVE_HOST}));
    norms += length;
  }
  fields["history"] = history;
  return fields;
}

class Solver {
 public:
  Solver(std::int64_t cols, const Array& offsets, const Array& columns, const Array& values, bool as_complex,
         const Options& options) {
    const warpsolve_csr matrix = describe(cols, offsets, columns, values);
    warpsolve_solver* made = nullptr;
    const auto create = as_complex ? warpsolve_solver_create_complex : warpsolve_solver_create;
    run([&] { return create(&made, &matrix, options.handle.get()); });
    handle_.reset(made);
  }

  /// `like` has the operator's type and memory. The caller keeps `product` alive, which leaves a cycle
  /// through it to the garbage collector.
  Solver(std::int64_t rows, std::int64_t cols, const Array& like, nb::handle product, bool has_adjoint,
         const Options& options)
      : product_(product) {
    const warpsolve_array kind = describe(like);
    const warpsolve_operator matrix{rows,
                                    cols,
                                    kind.type,
                                    kind.memory,
                                    &apply<&Solver::product_, false>,
                                    has_adjoint ? &apply<&Solver::product_, true> : nullptr,
                                    this};
    warpsolve_solver* made = nullptr;
    run([&] { return warpsolve_solver_create_from_operator(&made, &matrix, options.handle.get()); });
    handle_.reset(made);
  }

  /// `count` is b's columns, or negative for a single vector, and `solutions` is x's. `prox` works in x's
  /// memory.
  nb::list solve(std::int64_t count, std::int64_t solutions, const Array& b, const Array& x,
                 const Options& options, nb::handle on_progress, nb::handle prox) {
    Watch watch{this, on_progress};
    check(warpsolve_options_set_progress(options.handle.get(), &progress, &watch));
    Map map{this, prox};
    check(warpsolve_options_set_prox(options.handle.get(), prox.is_none() ? nullptr : &apply_prox,
                                     describe(x).memory, &map));
    Summary summary;
    run([&, in = describe(b), out = describe(x)] {
      warpsolve_summary* made = nullptr;
      const warpsolve_code code =
          count < 0 ? warpsolve_solve(handle_.get(), in, out, options.handle.get(), &made)
                    : warpsolve_solve_many(handle_.get(), count, in, out, options.handle.get(), &made);
      summary.reset(made);
      return code;
    });
    nb::list columns;
    for (std::int64_t column = 0; column < solutions; ++column)
      columns.append(fields_of(summary.get(), column));
    return columns;
  }

  void multiply(const Array& in, const Array& out, bool adjoint) {
    run([&, from = describe(in), to = describe(out)] {
      return (adjoint ? warpsolve_multiply_adjoint : warpsolve_multiply)(handle_.get(), from, to);
    });
  }

  void replace_values(std::int64_t cols, const Array& offsets, const Array& columns, const Array& values) {
    const warpsolve_csr matrix = describe(cols, offsets, columns, values);
    run([&] { return warpsolve_solver_replace_values(handle_.get(), &matrix); });
  }

  void set_preconditioner(std::int64_t cols, const Array& offsets, const Array& columns,
                          const Array& values) {
    const warpsolve_csr inverse = describe(cols, offsets, columns, values);
    run([&] { return warpsolve_solver_set_preconditioner(handle_.get(), &inverse); });
  }

  /// As for the constructor. None may be set already.
  void set_preconditioner_operator(std::int64_t rows, std::int64_t cols, const Array& like,
                                   nb::handle product) {
    const warpsolve_array kind = describe(like);
    const warpsolve_operator inverse{rows,    cols, kind.type, kind.memory, &apply<&Solver::inverse_, false>,
                                     nullptr, this};
    inverse_ = product;
    run([&] { return warpsolve_solver_set_preconditioner_operator(handle_.get(), &inverse); });
  }

  void clear_preconditioner() {
    run([&] { return warpsolve_solver_set_preconditioner(handle_.get(), nullptr); });
  }

  void precondition(const Array& in, const Array& out, const Options& options) {
    run([&, from = describe(in), to = describe(out)] {
      return warpsolve_precondition(handle_.get(), from, to, options.handle.get());
    });
  }

  double number(const char* name) {
    double value = 0;
    run([&] { return warpsolve_solver_number(handle_.get(), name, &value); });
    return value;
  }

  const char* text(const char* name) const {
    return get<const char*>(warpsolve_solver_text, handle_.get(), name);
  }

 private:
  struct Watch {
    Solver* solver;
    nb::handle on_progress;
    Clock::time_point last_look = Clock::now();
  };

  struct Map {
    Solver* solver;
    nb::handle prox;
  };

  /// What Python raised in a callback matters more than the code that it led to.
  template <class Call>
  void run(Call call) {
    without_gil([&] {
      const warpsolve_code code = call();
      return raised_ ? WARPSOLVE_OK : code;
    });
    if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
  }

  /// Returns nonzero if `work` returns true or raises.
  template <class Work>
  std::int32_t in_python(Work work) noexcept {
    if (Py_IsInitialized() == 0) park();
    const PyGILState_STATE state = parking_at_exit(PyGILState_Ensure);
    bool stops = true;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      stops = parking_at_exit(work);
    } catch (...) {
      raised_ = std::current_exception();
    }
    PyGILState_Release(state);
    return stops ? 1 : 0;
  }

  template <nb::handle Solver::* Callable, bool Adjoint>
  static std::int32_t apply(void* context, const void* in, void* out, void* /*stream*/) {
    auto* self = static_cast<Solver*>(context);
    return self->in_python([&] {
      (self->*Callable)(reinterpret_cast<std::uintptr_t>(in), reinterpret_cast<std::uintptr_t>(out), Adjoint);
      return false;
    });
  }

  static std::int32_t apply_prox(void* context, warpsolve_array z, double step, void* /*stream*/) {
    const Map& map = *static_cast<Map*>(context);
    return map.solver->in_python([&] {
      map.prox(reinterpret_cast<std::uintptr_t>(z.data), step);
      return false;
    });
  }

  static std::int32_t progress(void* context, std::int64_t column, std::int64_t iteration,
                               double residual_norm, double normal_residual_norm) {
    auto& [solver, on_progress, last_look] = *static_cast<Watch*>(context);
    const nb::handle callback = on_progress;
    // Only the main thread gets signals.
    if (callback.is_none() && (Clock::now() - last_look < signal_period || gettid() != getpid())) return 0;
    last_look = Clock::now();
    return solver->in_python([&] {
      return !callback.is_none() &&
             nb::cast<bool>(callback(column, iteration, residual_norm, normal_residual_norm));
    });
  }

  nb::handle product_;
  nb::handle inverse_;
  std::exception_ptr raised_;
  Owned<warpsolve_solver, warpsolve_solver_destroy> handle_;
};

}  // namespace

void bind_solver(nb::module_& module) {
  nb::class_<Solver>(module, "Solver")
      .def(nb::init<std::int64_t, const Array&, const Array&, const Array&, bool, const Options&>())
      .def_static(
          "from_operator",
          [](std::int64_t rows, std::int64_t cols, const Array& like, nb::handle product, bool has_adjoint,
             const Options& options) { return new Solver(rows, cols, like, product, has_adjoint, options); })
      .def("solve", &Solver::solve, nb::arg(), nb::arg(), nb::arg().noconvert(), nb::arg().noconvert(),
           nb::arg(), nb::arg().none(), nb::arg().none())
      .def("multiply", &Solver::multiply, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg())
      .def("replace_values", &Solver::replace_values)
      .def("set_preconditioner", &Solver::set_preconditioner)
      .def("set_preconditioner_operator", &Solver::set_preconditioner_operator)
      .def("clear_preconditioner", &Solver::clear_preconditioner)
      .def("precondition", &Solver::precondition, nb::arg().noconvert(), nb::arg().noconvert(), nb::arg())
      .def("number", &Solver::number)
      .def("text", &Solver::text);
}

}  // namespace warpsolve::python
