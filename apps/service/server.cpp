// Accepts connections, and sees to the ways in which the service ends.
#include <malloc.h>
#include <sys/resource.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <map>
#include <new>
#include <optional>
#include <warpsolve/devices.hpp>

#include "apps/service/connection.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::service {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using detail::refuse;

// Connections that are only being told 503. Any more wait in the system's backlog.
constexpr std::int64_t most_turned_away = 256;
constexpr std::chrono::milliseconds accept_pause{20};

asio::ip::address parse_address(const std::string& host) {
  error_code error;
  const auto address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  if (error) refuse("--host: '{}' is neither an IP address nor localhost", host);
  return address;
}

std::string url_of(const tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("http://{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host, endpoint.port());
}

tcp::acceptor listen_on(asio::io_context& io, const tcp::endpoint& endpoint) {
  try {
    return {io, endpoint};
  } catch (const boost::system::system_error& error) {
    refuse("cannot listen on {}: {}", url_of(endpoint), error.code().message());
  }
}

/// The usual soft limit of 1,024 is there for select(), and would come before --max-connections.
void allow_more_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// glibc would give each thread a heap of its own, and each heap would keep the last upload that it saw.
void share_heaps() {
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 2);  // NOLINT(concurrency-mt-unsafe): no other thread has started.
#endif
}

class Server {
 public:
  /// Listens before loading the store, so that a taken port is found at once and early clients wait.
  Server(const Config& config, const tcp::endpoint& endpoint, Access access)
      : config_(config),
        budgets_(config.limits),
        acceptor_(listen_on(io_, endpoint)),
        api_(config, std::move(access), budgets_,
             [this](const std::string& cause) {
               asio::post(io_, [this, cause] { on_device_failure(cause); });
             }),
        context_{config.limits, budgets_, api_, [this](Connection* closed) { forget(closed); }} {}

  void run() {
    await_signal();
    accept();
    config_.on_ready(url_of(acceptor_.local_endpoint()));
    while (!io_.stopped()) {
      try {
        io_.run();
      } catch (const std::bad_alloc&) {
        config_.log("error", "out of host memory: a connection will time out");
      }
    }
    if (device_failure_) throw Error(ErrorKind::device, *device_failure_);
  }

 private:
  void accept() {
    if (std::ssize(connections_) >= config_.limits.connections + most_turned_away) {
      accept_later();
      return;
    }
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) {
        accept_later();
        return;
      }
      accept();
      const std::shared_ptr<Connection> connection = Connection::make(std::move(socket), context_);
      connections_.emplace(connection.get(), connection);
      connection->start();
    });
  }

  void accept_later() {
    pause_.expires_after(accept_pause);
    pause_.async_wait([this](error_code) {
      if (acceptor_.is_open()) accept();
    });
  }

  void forget(Connection* closed) {
    connections_.erase(closed);
    stop_if_drained();
  }

  void await_signal() {
    signals_.async_wait([this](error_code, int) {
      if (acceptor_.is_open()) {
        config_.log("stopping", "finishing the requests in progress; a second signal cancels them");
        wind_down([](Connection& connection) { connection.drain(); });
      } else {
        cut_short({reason::cancelled, "the server is stopping"});
      }
      await_signal();
    });
  }

  void on_device_failure(const std::string& cause) {
    if (device_failure_) return;
    device_failure_ = cause;
    cut_short({reason::device_failed, cause});
  }

  void cut_short(const Refusal& why) {
    wind_down([&](Connection& connection) { connection.cut_short(why); });
  }

  void wind_down(const std::function<void(Connection&)>& tell) {
    acceptor_.close();
    // A copy, as some close at once.
    for (const auto& [key, connection] : std::map(connections_)) tell(*connection);
    stop_if_drained();
  }

  void stop_if_drained() {
    if (!acceptor_.is_open() && connections_.empty()) io_.stop();
  }

  // The API's threads post to io_, and what is posted holds shares of the budgets: hence this order.
  const Config& config_;
  Budgets budgets_;
  asio::io_context io_;
  tcp::acceptor acceptor_;
  Api api_;
  Connection::Context context_;
  asio::signal_set signals_{io_, SIGINT, SIGTERM};
  asio::steady_timer pause_{io_};
  std::map<Connection*, std::shared_ptr<Connection>> connections_;
  std::optional<std::string> device_failure_;
};

}  // namespace

void serve(const Config& config) {
  share_heaps();
  const tcp::endpoint endpoint(parse_address(config.host), config.port);
  Access access(config);
  if (const Backend backend = config.settings.solver.backend;
      backend != Backend::automatic && backend != Backend::cpu && !find_devices().supports(backend)) {
    refuse("the {} back end is not available: {}", to_string(backend), find_devices().why_no_gpu);
  }
  allow_more_descriptors();
  Server(config, endpoint, std::move(access)).run();
}

}  // namespace warpsolve::service
