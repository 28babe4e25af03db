#include "apps/service/api.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "apps/service/solve_call.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::service {
namespace {

Api::Handler answer_with(std::string body, std::string content_type = "application/json") {
  return [body = std::move(body), type = std::move(content_type)](const Body&, const Reply& reply) {
    reply({200, body, type});
  };
}

/// The path as a route spells it, and the name in it, if any.
std::pair<std::string, std::string> pattern_of(std::vector<std::string> segments) {
  std::string name;
  if (segments.size() > 2 && segments[0] == "v1" && segments[1] == "matrices") {
    name = std::exchange(segments[2], "{name}");
    check_name(name);
  }
  std::string pattern;
  for (const std::string& segment : segments) {
    pattern += segment.find('/') == std::string::npos ? "/" + segment : "/?";
  }
  return {pattern, name};
}

/// One that was ignored, such as dry-run, could never be given a meaning.
void require_no_parameters(const Target& target) {
  if (target.parameters.empty()) return;
  detail::refuse("{} is not a parameter of this route, which takes none",
                 detail::excerpt(target.parameters.begin()->first));
}

/// A request that is past its body, and holds a place in the queue.
struct Queued {
  Budget::Share place;
  Body body;
  Reply reply;

  /// The client may send its next request the moment that it has this response.
  void finish(Response response) {
    place.release();
    body = {};
    reply(std::move(response));
  }
};

}  // namespace

Api::Api(const Config& config, Access access, Budgets& budgets,
         std::function<void(std::string)> on_device_failure)
    : config_(config),
      access_(std::move(access)),
      budgets_(budgets),
      on_device_failure_(std::move(on_device_failure)),
      registry_(config, budgets.resident, workers_) {}

Api::Handler Api::admit(const Head& head) {
  struct Route {
    std::string_view method;
    std::string_view pattern;
    Handler (Api::*admit)(const Call&);
  };
  static constexpr std::array routes{Route{"POST", "/v1/matrices/{name}/solve", &Api::solve},
                                     Route{"GET", "/v1/matrices/{name}", &Api::describe},
                                     Route{"PUT", "/v1/matrices/{name}", &Api::upload},
                                     Route{"DELETE", "/v1/matrices/{name}", &Api::remove},
                                     Route{"GET", "/v1/matrices", &Api::list},
                                     Route{"GET", "/healthz", &Api::health},
                                     Route{"GET", "/metrics", &Api::measure},
                                     Route{"GET", "/openapi.json", &Api::document}};
  access_.check_site(head);
  if (head.target != "/healthz") access_.check_token(head);
  Target target(head.target);
  auto [pattern, name] = pattern_of(target.segments);
  std::string allowed;
  for (const Route& route : routes) {
    if (route.pattern != pattern) continue;
    if (route.method == head.method) return (this->*route.admit)({head, std::move(target), std::move(name)});
    allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", route.method);
  }
  if (allowed.empty()) throw Refusal(reason::not_found, "there is no such route: /openapi.json lists them");
  throw Refusal(reason::method_not_allowed, fmt::format("{} takes {}", pattern, allowed), allowed);
}

Api::Handler Api::health(const Call& /*call*/) { return answer_with("{\"status\":\"ok\"}\n"); }
Api::Handler Api::document(const Call& /*call*/) {
  static const std::string text = openapi_document();
  return answer_with(text);
}
Api::Handler Api::list(const Call& call) {
  require_no_parameters(call.target);
  return answer_with(registry_.list());
}
Api::Handler Api::describe(const Call& call) {
  require_no_parameters(call.target);
  return answer_with(registry_.describe(call.name));
}

Api::Handler Api::measure(const Call& /*call*/) {
  return answer_with(
      metrics_.render(
          {{"matrices", "Resident matrices, against --max-matrices.",
            static_cast<std::int64_t>(registry_.size())},
           {"resident_bytes", "Matrices and their vectors, against --max-memory.", budgets_.resident.used()},
           {"buffered_bytes", "Requests and answers, against --max-buffered.", budgets_.buffered.used()},
           {"queue_length", "Solves and uploads waiting or running, against --max-queue.",
            budgets_.queue.used()},
           {"connections", "Open connections, against --max-connections.", budgets_.connections.used()}}),
      "text/plain; version=0.0.4");
}

Api::Handler Api::upload(const Call& call) {
  Upload wanted{call.name, config_.settings};
  for (const auto& [name, value] : call.target.parameters) {
    if (name == "precision") {
      set_parameter(wanted.settings, inputs::setup_option(name), value);
    } else if (name == "field") {
      if (value != "auto" && value != "complex")
        detail::refuse("field: {} is neither 'auto' nor 'complex'", detail::excerpt(value));
      wanted.complex = value == "complex";
    } else {
      detail::refuse("{} is not a parameter of an upload; those are precision and field",
                     detail::excerpt(name));
    }
  }
  return [this, wanted, change = registry_.begin_change(call.name)](Body body, Reply reply) {
    start([this, wanted, change,
           request = std::make_shared<Queued>(take_place(), std::move(body), std::move(reply))] {
      request->finish(attempt([&] {
        auto [description, is_new] = registry_.put(wanted, change, request->body);
        return Response{is_new ? 201U : 200U, std::move(description)};
      }));
    });
  };
}

/// It takes no place in the queue, as it may be what relieves a full server.
Api::Handler Api::remove(const Call& call) {
  require_no_parameters(call.target);
  return
      [this, name = call.name, change = registry_.begin_change(call.name)](const Body&, const Reply& reply) {
        start([this, name, change, reply] {
          reply(attempt([&] {
            registry_.remove(name, change);
            return Response{204};
          }));
        });
      };
}

Api::Handler Api::solve(const Call& call) {
  registry_.check_loaded(call.name);
  const auto solve =
      std::make_shared<SolveCall>(call.name, call.target.parameters, call.head.accept, config_);
  return [this, solve, name = call.name](Body body, Reply reply) {
    const auto request = std::make_shared<Queued>(take_place(), std::move(body), std::move(reply));
    const auto respond = [this, solve, request](const Outcome& outcome) {
      request->finish(attempt([&] {
        Response response = solve->answer(outcome);
        metrics_.count_solve(solve->report());
        return response;
      }));
    };
    start([this, solve, name, request, respond] {
      try {
        const std::shared_ptr<Scheduler> matrix = registry_.find(name);
        Job job = solve->read(std::move(request->body), matrix->setup());
        job.done = [this, respond](const Outcome& outcome) {
          // Another thread writes the answer, and this one gets on with the next solve.
          if (!workers_.start([respond, outcome] { respond(outcome); })) respond(outcome);
        };
        matrix->submit(std::move(job));
      } catch (const std::exception&) {
        respond({.failure = std::current_exception()});
      }
    });
  };
}

Budget::Share Api::take_place() {
  Budget::Share place(budgets_.queue);
  if (place.resize(1)) return place;
  throw Refusal(reason::queue_full,
                fmt::format("{} solves and uploads are already waiting or running (--max-queue)",
                            budgets_.queue.limit()));
}

void Api::start(std::function<void()> task) {
  if (!workers_.start(std::move(task)))
    throw Refusal(reason::queue_full, "the system has no more threads to give");
}

Response Api::attempt(const std::function<Response()>& work) {
  try {
    return work();
  } catch (const std::exception&) {
    return refuse(std::current_exception());
  }
}

Response Api::refuse(const std::exception_ptr& failure) {
  const Refusal refusal = Refusal::from(failure);
  // After most errors on a device, the whole process has lost it.
  if (refusal.reason() == reason::device_failed) on_device_failure_(refusal.what());
  if (refusal.reason() == reason::internal || refusal.reason() == reason::store_failed) {
    config_.log("error", refusal.what());
  }
  return refusal.response();
}

}  // namespace warpsolve::service
