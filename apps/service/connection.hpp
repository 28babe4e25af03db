// One client's socket. Everything here runs on the one thread that serves all sockets.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <memory>

#include "apps/service/api.hpp"

namespace warpsolve::service {

class Connection {
 public:
  struct Context {
    const Limits& limits;
    Budgets& budgets;
    Api& api;
    std::function<void(Connection*)> on_closed;
  };

  /// The caller keeps it until on_closed.
  static std::shared_ptr<Connection> make(boost::asio::ip::tcp::socket socket, const Context& context);
  virtual ~Connection() = default;

  virtual void start() = 0;
  /// Closes it after the request in progress, if there is one.
  virtual void drain() = 0;
  /// Also cancels that request's solve, or refuses it if it has not all arrived.
  virtual void cut_short(const Refusal& why) = 0;
};

}  // namespace warpsolve::service
