// The routes.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apps/service/access.hpp"
#include "apps/service/metrics.hpp"
#include "apps/service/refusal.hpp"
#include "apps/service/registry.hpp"
#include "apps/service/target.hpp"

namespace warpsolve::service {

struct Budgets {
  explicit Budgets(const Limits& limits)
      : resident(limits.resident_bytes),
        buffered(limits.buffered_bytes),
        queue(limits.queue),
        connections(limits.connections) {}

  Budget resident;
  Budget buffered;
  Budget queue;
  Budget connections;
};

class Api {
 public:
  /// Returns at once, and replies then or later. If it throws, it has not replied.
  using Handler = std::function<void(Body, Reply)>;

  /// Loads the store. `on_device_failure` may be called from any thread.
  Api(const Config& config, Access access, Budgets& budgets,
      std::function<void(std::string)> on_device_failure);
  ~Api() { workers_.finish(); }

  /// Throws if the request can be refused without reading its body.
  Handler admit(const Head& head);
  Response refuse(const std::exception_ptr& failure);
  Metrics& metrics() { return metrics_; }

 private:
  struct Call {
    const Head& head;
    Target target;
    std::string name;
  };

  Handler health(const Call& call);
  Handler measure(const Call& call);
  Handler document(const Call& call);
  Handler list(const Call& call);
  Handler describe(const Call& call);
  Handler upload(const Call& call);
  Handler remove(const Call& call);
  Handler solve(const Call& call);

  Budget::Share take_place();
  void start(std::function<void()> task);
  Response attempt(const std::function<Response()>& work);

  const Config& config_;
  Access access_;
  Budgets& budgets_;
  std::function<void(std::string)> on_device_failure_;
  Metrics metrics_;
  Workers workers_;
  Registry registry_;
};

/// OpenAPI 3.1.
std::string openapi_document();

}  // namespace warpsolve::service
