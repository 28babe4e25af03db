/* Fits a line to four points from C, then evaluates a cone's barrier. */
#include <stdio.h>
#include <warpsolve/warpsolve.h>

static warpsolve_array doubles(double* data, int64_t size) {
  return (warpsolve_array){data, size, WARPSOLVE_FLOAT64, WARPSOLVE_HOST};
}

static warpsolve_array integers(int32_t* data, int64_t size) {
  return (warpsolve_array){data, size, WARPSOLVE_INT32, WARPSOLVE_HOST};
}

static warpsolve_code fit(void) {
  /* Row t is (1, t), for t from 0 to 3. */
  int32_t offsets[] = {0, 1, 3, 5, 7};
  int32_t columns[] = {0, 0, 1, 0, 1, 0, 1};
  double values[] = {1, 1, 1, 1, 2, 1, 3};
  double b[] = {1, 3, 4, 8};
  double x[2];
  const warpsolve_csr a = {4, 2, integers(offsets, 5), integers(columns, 7), doubles(values, 7), 0};

  warpsolve_options* options = NULL;
  warpsolve_solver* solver = NULL;
  warpsolve_summary* summary = NULL;
  const char* status = NULL;
  warpsolve_code code = warpsolve_options_create(&options);
  if (code == WARPSOLVE_OK) code = warpsolve_options_set(options, "method", "lsmr");
  if (code == WARPSOLVE_OK) code = warpsolve_options_set_number(options, "tol", 1e-12);
  if (code == WARPSOLVE_OK) code = warpsolve_solver_create(&solver, &a, options);
  if (code == WARPSOLVE_OK) code = warpsolve_solve(solver, doubles(b, 4), doubles(x, 2), options, &summary);
  if (code == WARPSOLVE_OK) code = warpsolve_summary_text(summary, 0, "status", &status);
  if (code == WARPSOLVE_OK) printf("%s: y = %.3f + %.3f t\n", status, x[0], x[1]);
  warpsolve_summary_destroy(summary);
  warpsolve_solver_destroy(solver);
  warpsolve_options_destroy(options);
  return code;
}

static warpsolve_code evaluate_barrier(void) {
  double x[] = {5, 3, 0};
  warpsolve_cones* cones = NULL;
  warpsolve_barrier barrier;
  warpsolve_code code = warpsolve_cones_create_uniform(&cones, WARPSOLVE_FLOAT64, 1, 3, NULL);
  if (code == WARPSOLVE_OK) code = warpsolve_cones_barrier(cones, doubles(x, 3), NULL, NULL, &barrier);
  if (code == WARPSOLVE_OK) printf("barrier: %.4f\n", barrier.total);
  warpsolve_cones_destroy(cones);
  return code;
}

int main(void) {
  if (fit() == WARPSOLVE_OK && evaluate_barrier() == WARPSOLVE_OK) return 0;
  fprintf(stderr, "%s\n", warpsolve_message());
  return 1;
}
