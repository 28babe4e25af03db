/* The solver, assembly and the cones for C, Fortran and Julia: see docs/c.md. Later releases add functions
 * and names, and change no number, structure or signature here. */
#ifndef WARPSOLVE_WARPSOLVE_H
#define WARPSOLVE_WARPSOLVE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any code but WARPSOLVE_OK comes with a warpsolve_message(). */
typedef int32_t warpsolve_code;
enum {
  WARPSOLVE_OK = 0,
  WARPSOLVE_NO_ANSWER = 1,     /* A solve ran, but x is only its last iterate. The summary says why. */
  WARPSOLVE_INVALID_INPUT = 2, /* Nothing was changed. */
  WARPSOLVE_WRONG_TYPE = 3,    /* Invalid input of one kind: an array's type. */
  WARPSOLVE_DEVICE_FAILED = 4,
  WARPSOLVE_OUT_OF_MEMORY = 5,
  WARPSOLVE_CALLBACK_FAILED = 6,
  WARPSOLVE_INTERNAL_ERROR = 7
};

/* Why this thread's latest failed call failed, until its next one does. Never null. */
const char* warpsolve_message(void);
const char* warpsolve_version(void);

/* A complex number is its real part, then its imaginary part. */
enum {
  WARPSOLVE_FLOAT32 = 1,
  WARPSOLVE_FLOAT64 = 2,
  WARPSOLVE_COMPLEX64 = 3,
  WARPSOLVE_COMPLEX128 = 4,
  WARPSOLVE_INT32 = 5,
  WARPSOLVE_INT64 = 6
};
enum { WARPSOLVE_HOST = 0, WARPSOLVE_DEVICE = 1 };

/* Contiguous elements that the caller owns. An input is never written. */
typedef struct warpsolve_array {
  void* data;
  int64_t size; /* In elements. */
  int32_t type;
  int32_t memory;
} warpsolve_array;

/* A solver or cones serves one thread at a time. A failed `create` gives null, which `destroy` accepts. */
typedef struct warpsolve_options warpsolve_options;
typedef struct warpsolve_solver warpsolve_solver;
typedef struct warpsolve_summary warpsolve_summary;
typedef struct warpsolve_cones warpsolve_cones;
typedef struct warpsolve_matrix warpsolve_matrix;

/* Options. Each call reads those that concern it, and takes null for the defaults. */

warpsolve_code warpsolve_options_create(warpsolve_options** options);
void warpsolve_options_destroy(warpsolve_options* options);
/* Names and values are the command line's, such as "method" and "lsmr". A switch is "true" or "false". */
warpsolve_code warpsolve_options_set(warpsolve_options* options, const char* name, const char* value);
warpsolve_code warpsolve_options_set_number(warpsolve_options* options, const char* name, double value);
/* "weights", "lower", "upper", "near-null", "prior", "damp-factors" and "l1-factors" are views, which must
 * outlive the solves. These are copied from the host: the integers "cones", "shape" and "subsets" (each
 * row's, from 0), and the doubles "dampings", "noise" and "spacing". */
warpsolve_code warpsolve_options_set_array(warpsolve_options* options, const char* name,
                                           warpsolve_array array);
/* A cudaStream_t, for the solvers, cones and matrices that are made with these options. */
warpsolve_code warpsolve_options_set_stream(warpsolve_options* options, void* stream);

/* Called on the solving thread, at least every 20 ms or every iteration. Anything but 0 cancels the solve.
 * While the method "auto" tests the matrix, the iteration is 0 and the norms are NaNs. With "iterate-every",
 * x holds the iterate during each call. */
typedef int32_t (*warpsolve_progress)(void* context, int64_t column, int64_t iteration, double residual_norm,
                                      double normal_residual_norm);
warpsolve_code warpsolve_options_set_progress(warpsolve_options* options, warpsolve_progress progress,
                                              void* context);

/* Overwrites z with the x that minimises step f(x) + |x - z|^2 / 2; on a device, by work queued on `stream`.
 * z has the solver's type or, with "real", its real type. Anything but 0 fails the solve. */
typedef int32_t (*warpsolve_prox)(void* context, warpsolve_array z, double step, void* stream);
/* Adds f to the objective. `memory` is where the callback wants z. Null takes it away. */
warpsolve_code warpsolve_options_set_prox(warpsolve_options* options, warpsolve_prox prox, int32_t memory,
                                          void* context);

/* The solver */

/* Compressed sparse rows, all on the host or all on a device. The values' type becomes the solver's. */
typedef struct warpsolve_csr {
  int64_t rows;
  int64_t cols;
  warpsolve_array offsets;
  warpsolve_array columns;
  warpsolve_array values;
  int32_t index_base; /* 0, or 1 from Fortran and Julia. */
} warpsolve_csr;

/* Overwrites all of `out`; on a device, by work queued on `stream`. Anything but 0 fails the call in hand. */
typedef int32_t (*warpsolve_product)(void* context, const void* in, void* out, void* stream);

typedef struct warpsolve_operator {
  int64_t rows;
  int64_t cols;
  int32_t type;
  int32_t memory;
  warpsolve_product forward; /* out = A in */
  warpsolve_product adjoint; /* out = A^H in. It may be null for a square operator and the square methods. */
  void* context;
} warpsolve_operator;

/* The solver keeps its own copy of the matrix. */
warpsolve_code warpsolve_solver_create(warpsolve_solver** solver, const warpsolve_csr* matrix,
                                       const warpsolve_options* options);
/* The same, but a real matrix takes complex vectors of its precision. New values may be of either kind. */
warpsolve_code warpsolve_solver_create_complex(warpsolve_solver** solver, const warpsolve_csr* matrix,
                                               const warpsolve_options* options);
warpsolve_code warpsolve_solver_create_from_operator(warpsolve_solver** solver,
                                                     const warpsolve_operator* matrix,
                                                     const warpsolve_options* options);
void warpsolve_solver_destroy(warpsolve_solver* solver);
warpsolve_code warpsolve_solver_replace_values(warpsolve_solver* solver, const warpsolve_csr* matrix);
/* "rows", "cols", "nnz", "matrix_bytes", "seconds", "peak_device_bytes", "matrix_norm" or
 * "adjoint_error". */
warpsolve_code warpsolve_solver_number(warpsolve_solver* solver, const char* name, double* value);
/* "backend", "device", "plan" or "scalar". The text lasts as long as the solver. */
warpsolve_code warpsolve_solver_text(const warpsolve_solver* solver, const char* name, const char** value);

/* Unless `summary` is null, it gets a new handle with WARPSOLVE_OK or WARPSOLVE_NO_ANSWER, and else null. */
warpsolve_code warpsolve_solve(warpsolve_solver* solver, warpsolve_array b, warpsolve_array x,
                               const warpsolve_options* options, warpsolve_summary** summary);
/* b and x each hold `count` columns end to end. But if that is 1, x and the summary have a column for each of
 * the "dampings", and then one for a "damp" that is to be chosen. WARPSOLVE_OK means that all have answers.
 */
warpsolve_code warpsolve_solve_many(warpsolve_solver* solver, int64_t count, warpsolve_array b,
                                    warpsolve_array x, const warpsolve_options* options,
                                    warpsolve_summary** summary);
warpsolve_code warpsolve_multiply(warpsolve_solver* solver, warpsolve_array x, warpsolve_array y);
warpsolve_code warpsolve_multiply_adjoint(warpsolve_solver* solver, warpsolve_array y, warpsolve_array x);

/* Later solves use this cols x cols matrix, or operator's `forward`, as M^-1, unless their "precondition"
 * names another. M stands for A under a square method, and for A^H W A + damp^2 I otherwise. The matrix is
 * copied; the operator's context must last while it is set. Null takes either away. */
warpsolve_code warpsolve_solver_set_preconditioner(warpsolve_solver* solver, const warpsolve_csr* inverse);
warpsolve_code warpsolve_solver_set_preconditioner_operator(warpsolve_solver* solver,
                                                            const warpsolve_operator* inverse);
/* z = M^-1 r, for the preconditioner that a solve with these options would begin with. */
warpsolve_code warpsolve_precondition(warpsolve_solver* solver, warpsolve_array r, warpsolve_array z,
                                      const warpsolve_options* options);

/* How a solve ended. `column` counts from 0. What does not apply is a NaN, or empty text. */

void warpsolve_summary_destroy(warpsolve_summary* summary);
/* "has_answer", "iterations", "tolerance", "rhs_norm", "residual_norm", "normal_residual_norm",
 * "solution_norm", "matrix_norm", "condition_estimate", "error_estimate", "step", "seconds",
 * "precondition_seconds", "history_length", "damp" or "subsets"; of multigrid, "operator_complexity",
 * "block_size", "single_precision", "lean" or "refreshed". */
warpsolve_code warpsolve_summary_number(const warpsolve_summary* summary, int64_t column, const char* name,
                                        double* value);
/* "status", "stopped_by", "method", "abandoned_method", "precondition", "solution", "level_sizes" or
 * "warnings". The last two have one to a line. The text lasts as long as the summary. */
warpsolve_code warpsolve_summary_text(const warpsolve_summary* summary, int64_t column, const char* name,
                                      const char** value);
/* Copies each iteration's "residual_norm" or "normal_residual_norm" to `history_length` host doubles. */
warpsolve_code warpsolve_summary_history(const warpsolve_summary* summary, int64_t column, const char* name,
                                         warpsolve_array norms);

/* Assembly. docs/assembly.md defines the operations. A result is complete when its call returns. */

/* Forward differences D on a grid, and -D'D. `shape` holds one to eight integers on the host, and `memory` is
 * where the matrix is built. They read the options "boundary" and "spacing". */
warpsolve_code warpsolve_matrix_gradient(warpsolve_matrix** matrix, warpsolve_array shape, int32_t type,
                                         int32_t memory, const warpsolve_options* options);
warpsolve_code warpsolve_matrix_laplacian(warpsolve_matrix** matrix, warpsolve_array shape, int32_t type,
                                          int32_t memory, const warpsolve_options* options);
/* `count` blocks of one type and memory, the first on top, each times its scale. `scales` may be null. */
warpsolve_code warpsolve_matrix_stack(warpsolve_matrix** matrix, int64_t count, const warpsolve_csr* blocks,
                                      const double* scales, const warpsolve_options* options);
/* The entries whose magnitude reaches `threshold`, of a matrix whose rows' columns ascend, or of a row-major
 * array. */
warpsolve_code warpsolve_matrix_drop_below(warpsolve_matrix** matrix, const warpsolve_csr* sparse,
                                           double threshold, const warpsolve_options* options);
warpsolve_code warpsolve_matrix_from_dense(warpsolve_matrix** matrix, int64_t rows, int64_t cols,
                                           warpsolve_array dense, double threshold,
                                           const warpsolve_options* options);
/* Its arrays, which last as long as it does: 64-bit offsets and 32-bit columns, from 0. */
warpsolve_code warpsolve_matrix_csr(const warpsolve_matrix* matrix, warpsolve_csr* csr);
void warpsolve_matrix_destroy(warpsolve_matrix* matrix);

/* Second-order cones, of WARPSOLVE_FLOAT32 or WARPSOLVE_FLOAT64. docs/cones.md defines the operations. */

warpsolve_code warpsolve_cones_create(warpsolve_cones** cones, int32_t type, warpsolve_array sizes,
                                      const warpsolve_options* options);
warpsolve_code warpsolve_cones_create_uniform(warpsolve_cones** cones, int32_t type, int64_t count,
                                              int64_t size, const warpsolve_options* options);
/* So many free, zero and non-negative elements, in that order, and then second-order cones of these sizes. */
warpsolve_code warpsolve_cones_create_product(warpsolve_cones** cones, int32_t type, int64_t free_count,
                                              int64_t zero_count, int64_t nonnegative_count,
                                              warpsolve_array sizes, const warpsolve_options* options);
void warpsolve_cones_destroy(warpsolve_cones* cones);
/* "count" or "length". */
warpsolve_code warpsolve_cones_number(const warpsolve_cones* cones, const char* name, double* value);
/* "backend" or "device". The text lasts as long as the cones. */
warpsolve_code warpsolve_cones_text(const warpsolve_cones* cones, const char* name, const char** value);

typedef struct warpsolve_barrier {
  double total; /* +infinity if a cone is outside. */
  int64_t outside;
  int64_t first_outside; /* From 0; -1 if none is. */
} warpsolve_barrier;

/* `values`, one for each cone, and `gradient` may each be null. */
warpsolve_code warpsolve_cones_barrier(warpsolve_cones* cones, warpsolve_array x,
                                       const warpsolve_array* values, const warpsolve_array* gradient,
                                       warpsolve_barrier* result);
/* `steps` and `totals` are doubles, and `steps` is on the host. */
warpsolve_code warpsolve_cones_barrier_along(warpsolve_cones* cones, warpsolve_array x, warpsolve_array d,
                                             warpsolve_array steps, warpsolve_array totals);
warpsolve_code warpsolve_cones_gradient(warpsolve_cones* cones, warpsolve_array x, warpsolve_array gradient);
warpsolve_code warpsolve_cones_hessian_product(warpsolve_cones* cones, warpsolve_array x, warpsolve_array v,
                                               warpsolve_array product);
warpsolve_code warpsolve_cones_inverse_hessian_product(warpsolve_cones* cones, warpsolve_array x,
                                                       warpsolve_array v, warpsolve_array product);
warpsolve_code warpsolve_cones_max_step(warpsolve_cones* cones, warpsolve_array x, warpsolve_array d,
                                        double* step);
warpsolve_code warpsolve_cones_margin(warpsolve_cones* cones, warpsolve_array x, double* margin);
warpsolve_code warpsolve_cones_shift_inside(warpsolve_cones* cones, warpsolve_array x, double margin);
warpsolve_code warpsolve_cones_fill_identity(warpsolve_cones* cones, warpsolve_array x);
warpsolve_code warpsolve_cones_project(warpsolve_cones* cones, warpsolve_array x, warpsolve_array projection);
warpsolve_code warpsolve_cones_nt_scaling(warpsolve_cones* cones, warpsolve_array s, warpsolve_array z,
                                          warpsolve_array scaling, warpsolve_array lambda);
warpsolve_code warpsolve_cones_scaling_product(warpsolve_cones* cones, warpsolve_array scaling,
                                               warpsolve_array v, warpsolve_array product);
warpsolve_code warpsolve_cones_inverse_scaling_product(warpsolve_cones* cones, warpsolve_array scaling,
                                                       warpsolve_array v, warpsolve_array product);
warpsolve_code warpsolve_cones_squared_scaling_product(warpsolve_cones* cones, warpsolve_array scaling,
                                                       warpsolve_array v, warpsolve_array product);
/* Of W W as a sparse matrix, in CSR from 0. The arrays are on the host, and last as long as the cones. */
warpsolve_code warpsolve_cones_scaling_pattern(warpsolve_cones* cones, int64_t* rows, const int64_t** offsets,
                                               const int32_t** columns);
warpsolve_code warpsolve_cones_scaling_values(warpsolve_cones* cones, warpsolve_array scaling,
                                              warpsolve_array values);
warpsolve_code warpsolve_cones_jordan_product(warpsolve_cones* cones, warpsolve_array x, warpsolve_array y,
                                              warpsolve_array product);
warpsolve_code warpsolve_cones_jordan_divide(warpsolve_cones* cones, warpsolve_array x, warpsolve_array y,
                                             warpsolve_array quotient);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
