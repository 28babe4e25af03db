/* The C interface of 0.1.0. Fortran and Julia copy its numbers and layouts, and never read the header. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <warpsolve/warpsolve.h>

typedef warpsolve_array Array;
typedef warpsolve_cones Cones;
typedef warpsolve_options Options;
typedef warpsolve_solver Solver;
typedef warpsolve_summary Summary;
typedef int32_t (*Progress)(void*, int64_t, int64_t, double, double);
typedef int32_t (*Product)(void*, const void*, void*, void*);

#define HAS_TYPE(expression, ...) _Generic((expression), __VA_ARGS__: 1, default: 0)
#define VALUE(name, value) _Static_assert(WARPSOLVE_##name == (value), #name)
#define SIZE(name, bytes) _Static_assert(sizeof(warpsolve_##name) == (bytes), #name)
#define FIELD(name, field, type, offset)                                                              \
  _Static_assert(                                                                                     \
      offsetof(warpsolve_##name, field) == (offset) && HAS_TYPE(((warpsolve_##name*)0)->field, type), \
      #field)
#define FUNCTION(result, name, ...) \
  _Static_assert(HAS_TYPE(&warpsolve_##name, result (*)(__VA_ARGS__)), #name)

VALUE(OK, 0);
VALUE(NO_ANSWER, 1);
VALUE(INVALID_INPUT, 2);
VALUE(WRONG_TYPE, 3);
VALUE(DEVICE_FAILED, 4);
VALUE(OUT_OF_MEMORY, 5);
VALUE(CALLBACK_FAILED, 6);
VALUE(INTERNAL_ERROR, 7);
VALUE(FLOAT32, 1);
VALUE(FLOAT64, 2);
VALUE(COMPLEX64, 3);
VALUE(COMPLEX128, 4);
VALUE(INT32, 5);
VALUE(INT64, 6);
VALUE(HOST, 0);
VALUE(DEVICE, 1);

SIZE(array, 24);
FIELD(array, data, void*, 0);
FIELD(array, size, int64_t, 8);
FIELD(array, type, int32_t, 16);
FIELD(array, memory, int32_t, 20);
SIZE(csr, 96);
FIELD(csr, rows, int64_t, 0);
FIELD(csr, cols, int64_t, 8);
FIELD(csr, offsets, Array, 16);
FIELD(csr, columns, Array, 40);
FIELD(csr, values, Array, 64);
FIELD(csr, index_base, int32_t, 88);
SIZE(operator, 48);
FIELD(operator, rows, int64_t, 0);
FIELD(operator, cols, int64_t, 8);
FIELD(operator, type, int32_t, 16);
FIELD(operator, memory, int32_t, 20);
FIELD(operator, forward, Product, 24);
FIELD(operator, adjoint, Product, 32);
FIELD(operator, context, void*, 40);
SIZE(barrier, 24);
FIELD(barrier, total, double, 0);
FIELD(barrier, outside, int64_t, 8);
FIELD(barrier, first_outside, int64_t, 16);

_Static_assert(HAS_TYPE((warpsolve_code)0, int32_t), "code");
_Static_assert(HAS_TYPE((warpsolve_progress)0, Progress), "progress");
_Static_assert(HAS_TYPE((warpsolve_product)0, Product), "product");

FUNCTION(const char*, message, void);
FUNCTION(const char*, version, void);
FUNCTION(int32_t, options_create, Options**);
FUNCTION(void, options_destroy, Options*);
FUNCTION(int32_t, options_set, Options*, const char*, const char*);
FUNCTION(int32_t, options_set_number, Options*, const char*, double);
FUNCTION(int32_t, options_set_array, Options*, const char*, Array);
FUNCTION(int32_t, options_set_stream, Options*, void*);
FUNCTION(int32_t, options_set_progress, Options*, Progress, void*);
FUNCTION(int32_t, solver_create, Solver**, const warpsolve_csr*, const Options*);
FUNCTION(int32_t, solver_create_from_operator, Solver**, const warpsolve_operator*, const Options*);
FUNCTION(void, solver_destroy, Solver*);
FUNCTION(int32_t, solver_replace_values, Solver*, const warpsolve_csr*);
FUNCTION(int32_t, solver_number, Solver*, const char*, double*);
FUNCTION(int32_t, solver_text, const Solver*, const char*, const char**);
FUNCTION(int32_t, solve, Solver*, Array, Array, const Options*, Summary**);
FUNCTION(int32_t, solve_many, Solver*, int64_t, Array, Array, const Options*, Summary**);
FUNCTION(int32_t, multiply, Solver*, Array, Array);
FUNCTION(int32_t, multiply_adjoint, Solver*, Array, Array);
FUNCTION(void, summary_destroy, Summary*);
FUNCTION(int32_t, summary_number, const Summary*, int64_t, const char*, double*);
FUNCTION(int32_t, summary_text, const Summary*, int64_t, const char*, const char**);
FUNCTION(int32_t, summary_history, const Summary*, int64_t, const char*, Array);
FUNCTION(int32_t, cones_create, Cones**, int32_t, Array, const Options*);
FUNCTION(int32_t, cones_create_uniform, Cones**, int32_t, int64_t, int64_t, const Options*);
FUNCTION(void, cones_destroy, Cones*);
FUNCTION(int32_t, cones_number, const Cones*, const char*, double*);
FUNCTION(int32_t, cones_text, const Cones*, const char*, const char**);
FUNCTION(int32_t, cones_barrier, Cones*, Array, const Array*, const Array*, warpsolve_barrier*);
FUNCTION(int32_t, cones_barrier_along, Cones*, Array, Array, Array, Array);
FUNCTION(int32_t, cones_gradient, Cones*, Array, Array);
FUNCTION(int32_t, cones_hessian_product, Cones*, Array, Array, Array);
FUNCTION(int32_t, cones_inverse_hessian_product, Cones*, Array, Array, Array);
FUNCTION(int32_t, cones_max_step, Cones*, Array, Array, double*);
FUNCTION(int32_t, cones_margin, Cones*, Array, double*);
FUNCTION(int32_t, cones_shift_inside, Cones*, Array, double);
FUNCTION(int32_t, cones_fill_identity, Cones*, Array);
FUNCTION(int32_t, cones_project, Cones*, Array, Array);
FUNCTION(int32_t, cones_nt_scaling, Cones*, Array, Array, Array, Array);
FUNCTION(int32_t, cones_scaling_product, Cones*, Array, Array, Array);
FUNCTION(int32_t, cones_inverse_scaling_product, Cones*, Array, Array, Array);
FUNCTION(int32_t, cones_squared_scaling_product, Cones*, Array, Array, Array);
FUNCTION(int32_t, cones_jordan_product, Cones*, Array, Array, Array);
FUNCTION(int32_t, cones_jordan_divide, Cones*, Array, Array, Array);

static int failures;

static void expect(int holds, const char* what, int line) {
  if (holds) return;
  ++failures;
  printf("line %d: %s\n  the latest message: %s\n", line, what, warpsolve_message());
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define CALL(call) EXPECT(warpsolve_##call == WARPSOLVE_OK)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ARRAY(array, type) ((Array){array, COUNT(array), WARPSOLVE_##type, WARPSOLVE_HOST})
#define DOUBLES(array) ARRAY(array, FLOAT64)

static int near(double value, double expected) { return fabs(value - expected) < 1e-7; }
static int is_pair(const double* x, double first, double second) {
  return near(x[0], first) && near(x[1], second);
}

static double number(const Summary* summary, const char* name) {
  double value = 0;
  CALL(summary_number(summary, 0, name, &value));
  return value;
}

static int says(const Summary* summary, const char* name, const char* expected) {
  const char* text = "?";
  CALL(summary_text(summary, 0, name, &text));
  return strcmp(text, expected) == 0;
}

/* Row t is (1, t). The line that fits the heights best is 0.7 + 2.2 t. */
static int64_t offsets[] = {1, 2, 4, 6, 8};
static int32_t columns[] = {1, 1, 2, 1, 2, 1, 2};
static double values[] = {1, 1, 1, 1, 2, 1, 3};
static double heights[] = {1, 3, 4, 8};

static warpsolve_csr line_with(Array entries) {
  return (warpsolve_csr){4, 2, ARRAY(offsets, INT64), ARRAY(columns, INT32), entries, 1};
}

static void option_names(void) {
  const char* const settings[][2] = {{"backend", "auto"},
                                     {"backend", "cpu"},
                                     {"backend", "cusparse"},
                                     {"backend", "cuda"},
                                     {"threads", "1"},
                                     {"device", "0"},
                                     {"deterministic", "true"},
                                     {"expected-iterations", "9"},
                                     {"device-memory-limit", "1000000"},
                                     {"method", "auto"},
                                     {"method", "landweber"},
                                     {"method", "lsqr"},
                                     {"method", "lsmr"},
                                     {"method", "cgls"},
                                     {"method", "cg"},
                                     {"method", "bicgstab"},
                                     {"tol", "1e-3"},
                                     {"max-iterations", "9"},
                                     {"max_iterations", "9"},
                                     {"iterations", "9"},
                                     {"time-limit", "1.5"},
                                     {"step", "auto"},
                                     {"step", "0.1"},
                                     {"momentum", "nesterov"},
                                     {"momentum", "0.5"},
                                     {"damp", "1"},
                                     {"weights", "sirt"},
                                     {"l1", "1"},
                                     {"lower", "-inf"},
                                     {"upper", "1"},
                                     {"noise", "1"},
                                     {"precondition", "none"},
                                     {"precondition", "diagonal"},
                                     {"start-from-x", "true"},
                                     {"history", "false"},
                                     {"convention", "log"},
                                     {"convention", "half-log"}};
  Options* options = NULL;
  CALL(options_create(&options));
  for (size_t k = 0; k < COUNT(settings); ++k) CALL(options_set(options, settings[k][0], settings[k][1]));
  CALL(options_set_array(options, "weights", DOUBLES(heights)));
  CALL(options_set_array(options, "lower", DOUBLES(heights)));
  CALL(options_set_array(options, "upper", DOUBLES(heights)));
  CALL(options_set_array(options, "cones", ARRAY(columns, INT32)));
  CALL(options_set_stream(options, NULL));
  EXPECT(warpsolve_options_set(options, "no such name", "1") == WARPSOLVE_INVALID_INPUT);
  EXPECT(strstr(warpsolve_message(), "no such name") != NULL);
  warpsolve_options_destroy(options);
}

static int32_t watch(void* context, int64_t column, int64_t iteration, double residual, double normal) {
  *(int*)context = column == 0 && iteration == 2 && near(residual, sqrt(1.8)) && near(normal, 0);
  return 0;
}

static void summary_names(Solver* solver) {
  double x[2] = {0};
  int saw_the_end = 0;
  Options* options = NULL;
  Summary* summary = NULL;
  CALL(options_create(&options));
  CALL(options_set(options, "method", "lsqr"));
  CALL(options_set(options, "history", "true"));
  CALL(options_set_number(options, "tol", 1e-9));
  CALL(options_set_progress(options, watch, &saw_the_end));
  CALL(solve(solver, DOUBLES(heights), DOUBLES(x), options, &summary));
  EXPECT(is_pair(x, 0.7, 2.2) && saw_the_end);
  EXPECT(says(summary, "status", "converged") && says(summary, "stopped_by", "normal_residual"));
  EXPECT(says(summary, "method", "lsqr") && says(summary, "abandoned_method", "") &&
         says(summary, "warnings", ""));
  EXPECT(number(summary, "has_answer") == 1 && number(summary, "tolerance") == 1e-9);
  EXPECT(number(summary, "iterations") == 2 && number(summary, "history_length") == 2);
  EXPECT(near(number(summary, "rhs_norm"), sqrt(90)) && near(number(summary, "residual_norm"), sqrt(1.8)));
  EXPECT(near(number(summary, "normal_residual_norm"), 0) &&
         near(number(summary, "solution_norm"), hypot(0.7, 2.2)));
  EXPECT(number(summary, "matrix_norm") > 4 && number(summary, "condition_estimate") > 1);
  EXPECT(isnan(number(summary, "step")) && number(summary, "seconds") >= 0);
  /* The first of these would differ under a preconditioner. */
  CALL(summary_history(summary, 0, "residual_norm", DOUBLES(x)));
  EXPECT(is_pair(x, sqrt(90 - 1481.0 * 1481 / 24894), sqrt(1.8)));
  CALL(summary_history(summary, 0, "normal_residual_norm", DOUBLES(x)));
  EXPECT(x[0] > 0.1 && near(x[1], 0));
  warpsolve_summary_destroy(summary);

  CALL(options_set_number(options, "max-iterations", 1));
  EXPECT(warpsolve_solve(solver, DOUBLES(heights), DOUBLES(x), options, &summary) == WARPSOLVE_NO_ANSWER);
  EXPECT(says(summary, "status", "iteration_limit"));
  warpsolve_summary_destroy(summary);
  warpsolve_options_destroy(options);
}

static int32_t forward(void* solver, const void* in, void* out, void* stream) {
  (void)stream;
  return warpsolve_multiply(solver, (Array){(void*)in, 2, WARPSOLVE_FLOAT64, WARPSOLVE_HOST},
                            (Array){out, 4, WARPSOLVE_FLOAT64, WARPSOLVE_HOST});
}

static int32_t adjoint(void* solver, const void* in, void* out, void* stream) {
  (void)stream;
  return warpsolve_multiply_adjoint(solver, (Array){(void*)in, 4, WARPSOLVE_FLOAT64, WARPSOLVE_HOST},
                                    (Array){out, 2, WARPSOLVE_FLOAT64, WARPSOLVE_HOST});
}

static void solver_calls(void) {
  const warpsolve_csr a = line_with(DOUBLES(values));
  Solver* solver = NULL;
  CALL(solver_create(&solver, &a, NULL));
  const char* const figures[] = {"rows",          "cols",         "nnz",    "matrix_norm",
                                 "adjoint_error", "matrix_bytes", "seconds"};
  double found[COUNT(figures)] = {0};
  for (size_t k = 0; k < COUNT(figures); ++k) CALL(solver_number(solver, figures[k], &found[k]));
  EXPECT(is_pair(found, 4, 2) && found[2] == 7 && fabs(found[3] - 4.1) < 0.05 && near(found[4], 0) &&
         found[5] > 0);
  const char* const texts[][2] = {{"backend", "cpu"}, {"scalar", "float64"}, {"device", ""}, {"plan", ""}};
  for (size_t k = 0; k < COUNT(texts); ++k) {
    const char* text = "";
    CALL(solver_text(solver, texts[k][0], &text));
    EXPECT(*text != 0 && strstr(text, texts[k][1]) == text);
  }
  summary_names(solver);

  double b[] = {1, 3, 4, 8, 0, 1, 2, 3};
  double both[4] = {0};
  double x[2] = {0};
  CALL(solve_many(solver, 2, DOUBLES(b), DOUBLES(both), NULL, NULL));
  EXPECT(is_pair(both, 0.7, 2.2) && is_pair(both + 2, 0, 1));
  EXPECT(warpsolve_solve(solver, ARRAY(heights, FLOAT32), DOUBLES(x), NULL, NULL) == WARPSOLVE_WRONG_TYPE);

  double doubled[] = {2, 2, 2, 2, 4, 2, 6};
  const warpsolve_csr twice = line_with(DOUBLES(doubled));
  CALL(solver_replace_values(solver, &twice));
  const warpsolve_operator products = {4, 2, WARPSOLVE_FLOAT64, WARPSOLVE_HOST, forward, adjoint, solver};
  Solver* outer = NULL;
  CALL(solver_create_from_operator(&outer, &products, NULL));
  CALL(solve(outer, DOUBLES(heights), DOUBLES(x), NULL, NULL));
  EXPECT(is_pair(x, 0.35, 1.1));
  warpsolve_solver_destroy(outer);
  warpsolve_solver_destroy(solver);
}

static void cone_calls(void) {
  Cones* cones = NULL;
  double figures[2] = {0};
  CALL(cones_create_uniform(&cones, WARPSOLVE_FLOAT32, 2, 3, NULL));
  CALL(cones_number(cones, "count", &figures[0]));
  CALL(cones_number(cones, "length", &figures[1]));
  EXPECT(is_pair(figures, 2, 6));
  const char* backend = "";
  const char* device = "";
  CALL(cones_text(cones, "backend", &backend));
  CALL(cones_text(cones, "device", &device));
  EXPECT(strcmp(backend, "cpu") == 0 && *device != 0);
  warpsolve_cones_destroy(cones);

  int32_t sizes[] = {2};
  double numbers[][2] = {{5, 3}, {0, 1}, {1, -3}, {0}, {0}, {0}, {0}};
  const Array x = DOUBLES(numbers[0]);
  const Array d = DOUBLES(numbers[1]);
  const Array steps = DOUBLES(numbers[2]);
  const Array e = DOUBLES(numbers[3]);
  const Array scaling = DOUBLES(numbers[4]);
  const Array lambda = DOUBLES(numbers[5]);
  const Array out = DOUBLES(numbers[6]);
#define GIVES(call, first, second) \
  EXPECT(warpsolve_##call == WARPSOLVE_OK && is_pair(out.data, first, second))
  warpsolve_barrier barrier = {0, 0, 0};
  CALL(cones_create(&cones, WARPSOLVE_FLOAT64, ARRAY(sizes, INT32), NULL));
  GIVES(cones_barrier(cones, x, NULL, &out, &barrier), -0.625, 0.375);
  EXPECT(near(barrier.total, -log(16)) && barrier.outside == 0 && barrier.first_outside == -1);
  GIVES(cones_barrier_along(cones, x, d, steps, out), -log(9), -log(25));
  GIVES(cones_gradient(cones, x, out), -0.625, 0.375);
  GIVES(cones_hessian_product(cones, x, x, out), 0.625, -0.375);
  GIVES(cones_inverse_hessian_product(cones, x, out, out), 5, 3);
  GIVES(cones_project(cones, d, out), 0.5, 0.5);
  GIVES(cones_shift_inside(cones, out, 2), 2.5, 0.5);
  GIVES(cones_jordan_product(cones, x, d, out), 3, 5);
  GIVES(cones_jordan_divide(cones, x, out, out), 0, 1);
  CALL(cones_max_step(cones, x, steps, &figures[0]));
  CALL(cones_margin(cones, x, &figures[1]));
  EXPECT(is_pair(figures, 4, 2));
  CALL(cones_fill_identity(cones, e));
  CALL(cones_nt_scaling(cones, x, e, scaling, lambda));
  GIVES(cones_scaling_product(cones, scaling, lambda, out), 5, 3);
  GIVES(cones_inverse_scaling_product(cones, scaling, lambda, out), 1, 0);
  GIVES(cones_squared_scaling_product(cones, scaling, e, out), 5, 3);
  warpsolve_cones_destroy(cones);
}

int main(void) {
  EXPECT(strchr(warpsolve_version(), '.') != NULL);
  option_names();
  solver_calls();
  cone_calls();
  return failures != 0;
}
