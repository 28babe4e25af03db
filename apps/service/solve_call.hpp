// One POST .../solve: from its query and body to a job, and from the job's outcome to a response.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "apps/inputs/solve_inputs.hpp"
#include "apps/service/batch.hpp"
#include "apps/service/service.hpp"

namespace warpsolve::service {

/// Names the parameter in any refusal.
void set_parameter(inputs::Settings& settings, const detail::Option& option, const std::string& value);

class SolveCall {
 public:
  /// Refuses what can be known to be wrong before the body is read.
  SolveCall(std::string matrix_name, const std::map<std::string, std::string>& parameters,
            std::string_view accept, const Config& config);

  /// The job refers to this call's arrays, and lacks only `done`.
  Job read(Body body, const Setup& matrix);
  /// Throws the outcome's failure, or a Refusal if the job was given up.
  Response answer(Outcome outcome);

  /// Once it is answered.
  [[nodiscard]] const report::SolveReport& report() const { return report_; }

 private:
  template <Scalar T>
  struct Arrays : inputs::Vectors<T> {
    std::vector<T> x;
  };

  inputs::VectorFiles open(std::string& bytes, const Setup& matrix);
  std::string unzipped(std::string_view bytes);
  template <Scalar T>
  Response encode(const std::vector<T>& x, std::vector<Summary> summaries);

  const Config& config_;
  std::string matrix_name_;
  bool wants_npy_;
  Job job_;
  Budget::Share memory_;
  std::variant<Arrays<float>, Arrays<double>, Arrays<std::complex<float>>, Arrays<std::complex<double>>>
      arrays_;
  report::SolveReport report_;
};

}  // namespace warpsolve::service
