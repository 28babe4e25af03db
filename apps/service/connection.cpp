#include "apps/service/connection.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <ctime>
#include <optional>
#include <tuple>
#include <utility>

#include "io/text_cursor.hpp"

namespace warpsolve::service {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint32_t most_header_bytes = 16 << 10;
constexpr std::size_t buffer_bytes = 64 << 10;
// A body or an answer must move by this much in each --client-timeout, so a trickle holds nothing for long.
constexpr std::size_t least_progress = 64 << 10;
// Closing on unread input resets the connection, and many clients read nothing until they have sent it all.
constexpr double linger_seconds = 5;
constexpr double linger_seconds_when_stopping = 0.5;
constexpr double probe_seconds = 0.5;
constexpr unsigned http_1_1 = 11;  // The first with interim responses, and that must name its Host.
constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";

std::string_view view(boost::beast::string_view text) { return {text.data(), text.size()}; }

/// To ignore one of these would make a change that the client did not ask for.
void check_unconditional(const http::request_header<>& request) {
  if (request.method() == http::verb::get || request.method() == http::verb::head) return;
  for (const http::field field : {http::field::if_match, http::field::if_none_match,
                                  http::field::if_unmodified_since, http::field::content_range}) {
    if (request.count(field) == 0) continue;
    throw Refusal(reason::invalid_input,
                  fmt::format("the header {} is not supported", view(to_string(field))));
  }
}

struct Address {
  std::string_view host;
  std::string_view target;
};

/// A target in absolute form, as is sent to a proxy, names the host in place of the header.
Address address_of(const http::request_header<>& request) {
  const std::size_t hosts = request.count(http::field::host);
  if (hosts > 1 || (hosts == 0 && request.version() >= http_1_1))
    throw Refusal(reason::invalid_input, "a request needs exactly one Host header");
  const std::string_view target = view(request.target());
  const std::size_t colon = target.find("://");
  const std::string scheme = detail::lower_case(target.substr(0, colon));
  if (colon == std::string_view::npos || (scheme != "http" && scheme != "https"))
    return {view(request[http::field::host]), target};
  const std::string_view rest = target.substr(colon + 3);
  const std::size_t path = std::min(rest.find_first_of("/?"), rest.size());
  if (path == 0) throw Refusal(reason::invalid_input, "the URL names no host");
  return {rest.substr(0, path), rest.substr(path).starts_with('/') ? rest.substr(path) : "/"};
}

class HttpConnection final : public Connection, public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(tcp::socket socket, const Context& context)
      : context_(context),
        socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        place_(context.budgets.connections) {}

  void start() override {
    error_code ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    buffer_.reserve(buffer_bytes);
    if (place_.resize(1)) {
      read_head();
    } else {
      refuse({reason::too_many_connections, fmt::format("{} connections are already open (--max-connections)",
                                                        context_.limits.connections)});
    }
  }

  void drain() override {
    draining_ = true;
    if (is_idle()) close();
  }

  void cut_short(const Refusal& why) override {
    drain();
    stop_.request_stop();
    if (is_reading()) interrupt(why);
  }

 private:
  enum class Phase : std::uint8_t { head, body, handling, writing, lingering, closed };

  /// A completion handler that keeps this alive, and does nothing once it is closed.
  std::function<void(error_code, std::size_t)> then(void (HttpConnection::*next)(error_code, std::size_t)) {
    return [self = shared_from_this(), next](error_code error, std::size_t bytes) {
      if (self->phase_ != Phase::closed) (*self.*next)(error, bytes);
    };
  }

  [[nodiscard]] bool is_reading() const { return phase_ == Phase::head || phase_ == Phase::body; }

  [[nodiscard]] bool is_idle() const {
    error_code ignored;
    return phase_ == Phase::head && buffer_.size() == 0 && !parser_->got_some() &&
           socket_.available(ignored) == 0;
  }

  void read_head() {
    enter(Phase::head, context_.limits.client_seconds);
    parser_.emplace();
    parser_->header_limit(most_header_bytes);
    parser_->body_limit(context_.limits.body_bytes);
    head_only_ = false;
    if (draining_ && is_idle()) {
      close();
    } else {
      http::async_read_header(socket_, buffer_, *parser_, then(&HttpConnection::on_head));
    }
  }

  void on_head(error_code error, std::size_t /*bytes*/) {
    if (has_failed(error)) return;
    const auto& request = parser_->get();
    head_only_ = request.method() == http::verb::head;
    try {
      const auto [host, target] = address_of(request);
      handler_ =
          context_.api.admit({head_only_ ? "GET" : view(request.method_string()), target, host,
                              view(request[http::field::origin]), view(request[http::field::authorization]),
                              view(request[http::field::accept])});
      if (std::cmp_greater(parser_->content_length().value_or(0), context_.limits.body_bytes))
        throw too_large();
      check_unconditional(request);
      // Beast would take the body for the next request.
      if (request.count(http::field::transfer_encoding) > 0 && !parser_->chunked()) {
        throw Refusal(reason::invalid_input, "the only Transfer-Encoding is chunked");
      }
    } catch (const std::exception&) {
      send(context_.api.refuse(std::current_exception()));
      return;
    }
    enter(Phase::body, context_.limits.client_seconds);
    memory_ = Budget::Share(context_.budgets.buffered);
    parser_->eager(true);
    if (!parser_->is_done() && request.version() >= http_1_1 &&
        boost::beast::iequals(request[http::field::expect], "100-continue")) {
      asio::async_write(socket_, asio::buffer(go_on), then(&HttpConnection::on_body));
    } else {
      on_body({}, 0);
    }
  }

  void on_body(error_code error, std::size_t /*bytes*/) {
    if (has_failed(error)) return;
    std::string& bytes = parser_->get().body();
    try {
      reserve_buffers(memory_, static_cast<double>(bytes.size()));
      if (parser_->is_done()) {
        handle(std::move(bytes));
        return;
      }
    } catch (const std::exception&) {
      send(context_.api.refuse(std::current_exception()));
      return;
    }
    note_progress(bytes.size());
    http::async_read_some(socket_, buffer_, *parser_, then(&HttpConnection::on_body));
  }

  void handle(std::string bytes) {
    phase_ = Phase::handling;
    stop_ = {};
    // Only this thread may own the connection, so that it is never destroyed on another.
    const auto reply = [executor = socket_.get_executor(), weak = weak_from_this()](Response response) {
      asio::post(executor, [weak, response = std::move(response)]() mutable {
        if (const auto self = weak.lock()) self->send(std::move(response));
      });
    };
    std::exchange(handler_, nullptr)({std::move(bytes), std::move(memory_), stop_.get_token()}, reply);
    watch_for_hang_up();
  }

  /// The wait may outlast its request, and then serves the next.
  void watch_for_hang_up() {
    if (std::exchange(watching_, true)) return;
    socket_.async_wait(tcp::socket::wait_read,
                       [self = shared_from_this()](error_code) { self->on_readable(); });
  }

  void on_readable() {
    watching_ = false;
    if (phase_ != Phase::handling) return;
    // Requests sent ahead hide the end of the stream, so they are taken in, as far as there is room.
    const std::size_t room = buffer_bytes - buffer_.size();
    if (room == 0) {
      poll_for_hang_up();
      return;
    }
    error_code error;
    std::ignore = socket_.non_blocking(true, error);
    buffer_.commit(socket_.read_some(buffer_.prepare(room), error));
    if (!error || error == asio::error::would_block) {
      watch_for_hang_up();
    } else {
      stop_.request_stop();
    }
  }

  /// For when there is no room to read on to the end of the stream.
  void poll_for_hang_up() {
    pollfd watched{.fd = socket_.native_handle(), .events = POLLRDHUP, .revents = 0};
    if (poll(&watched, 1, 0) > 0) {
      stop_.request_stop();
    } else {
      enter(Phase::handling, probe_seconds);
    }
  }

  /// A client's FIN may be stuck behind what it has yet to send, but a closed socket answers data with a
  /// reset.
  void probe() {
    int unsent = 0;
    // Into an empty queue it is written whole.
    if (parser_ && parser_->get().version() >= http_1_1 &&
        ioctl(socket_.native_handle(), SIOCOUTQ, &unsent) == 0 && unsent == 0) {
      std::ignore = ::send(socket_.native_handle(), go_on.data(), go_on.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    poll_for_hang_up();
  }

  /// Deals with a read that went wrong, or was interrupted.
  bool has_failed(error_code error) {
    if (interruption_) {
      refuse(*interruption_);
    } else if (!error) {
      return false;
    } else if (error == http::error::body_limit) {
      refuse(too_large());
    } else if (phase_ == Phase::head &&
               (error == http::error::header_limit || error == http::error::buffer_overflow)) {
      refuse({reason::headers_too_large, fmt::format("the limit on headers is {} bytes", most_header_bytes)});
    } else if (error != http::error::end_of_stream &&
               error.category() == make_error_code(http::error::bad_method).category()) {
      refuse({reason::invalid_input, "the request is not sound HTTP: " + error.message()});
    } else {
      close();
    }
    return true;
  }

  [[nodiscard]] Refusal too_large() const {
    return {reason::too_large,
            fmt::format("the body is over the limit of {} bytes (--max-body)", context_.limits.body_bytes)};
  }

  [[nodiscard]] Refusal too_slow() const {
    return {reason::too_slow,
            fmt::format(
                "the headers, and then each {} bytes of the body, must come within {} s (--client-timeout)",
                least_progress, context_.limits.client_seconds)};
  }

  /// The pending read then refuses the request. One that is between two steps is caught by the timer.
  void interrupt(Refusal why) {
    interruption_ = std::move(why);
    error_code ignored;
    std::ignore = socket_.cancel(ignored);
    enter(phase_, 0.01);
  }

  /// For a request whose end is not known, so that nothing can follow it.
  void refuse(const Refusal& why) {
    parser_.reset();
    send(why.response());
  }

  void send(Response response) {
    if (phase_ == Phase::closed) return;
    enter(Phase::writing, context_.limits.client_seconds);
    context_.api.metrics().count_response(response.status);
    all_read_ = parser_ && parser_->is_done();
    message_ = {};
    message_.result(response.status);
    if (parser_) message_.version(parser_->get().version());
    message_.keep_alive(all_read_ && parser_->keep_alive() && !draining_);
    parser_.reset();
    handler_ = nullptr;
    message_.set(http::field::date,
                 fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr))));
    for (const auto& [name, value] : response.headers) message_.set(name, value);
    if (message_.result() != http::status::no_content) {
      message_.set(http::field::content_type, response.content_type);
      message_.content_length(response.body.size());
    }
    if (!head_only_) message_.body() = std::move(response.body);
    memory_ = std::move(response.memory);
    serializer_.emplace(message_);
    written_ = 0;
    on_written({}, 0);
  }

  void on_written(error_code error, std::size_t bytes) {
    if (error) {
      close();
      return;
    }
    if (!serializer_->is_done()) {
      note_progress(written_ += bytes);
      http::async_write_some(socket_, *serializer_, then(&HttpConnection::on_written));
      return;
    }
    serializer_.reset();
    std::string().swap(message_.body());
    memory_.release();
    if (message_.keep_alive()) {
      read_head();
    } else if (all_read_ && buffer_.size() == 0 && socket_.available(error) == 0) {
      close();
    } else {
      enter(Phase::lingering, std::min(draining_ ? linger_seconds_when_stopping : linger_seconds,
                                       context_.limits.client_seconds));
      std::ignore = socket_.shutdown(tcp::socket::shutdown_send, error);
      on_discarded(error, 0);
    }
  }

  void on_discarded(error_code error, std::size_t /*bytes*/) {
    if (error) {
      close();
      return;
    }
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(buffer_bytes), then(&HttpConnection::on_discarded));
  }

  void enter(Phase phase, double seconds) {
    phase_ = phase;
    progress_ = 0;
    deadline_ = seconds_from_now(seconds);
    if (!timer_is_set_ || deadline_ < timer_.expiry()) set_timer();
  }

  void note_progress(std::size_t bytes) {
    if (bytes < progress_ + least_progress) return;
    progress_ = bytes;
    deadline_ = seconds_from_now(context_.limits.client_seconds);
  }

  /// It is set again only when it goes off, which spares each request several system calls.
  void set_timer() {
    timer_is_set_ = true;
    timer_.expires_at(deadline_);
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->on_timer();
    });
  }

  void on_timer() {
    timer_is_set_ = false;
    if (phase_ == Phase::closed || (phase_ == Phase::handling && buffer_.size() < buffer_bytes)) return;
    if (Clock::now() < deadline_) {
      set_timer();
    } else if (phase_ == Phase::handling) {
      probe();
    } else if (is_idle() || !is_reading()) {
      close();
    } else {
      interrupt(interruption_.value_or(too_slow()));
    }
  }

  void close() {
    if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
    place_.release();
    memory_.release();
    error_code ignored;
    std::ignore = socket_.close(ignored);
    timer_.cancel();
    context_.on_closed(this);
  }

  const Context& context_;
  tcp::socket socket_;
  asio::steady_timer timer_;
  Budget::Share place_;
  boost::beast::flat_buffer buffer_{buffer_bytes};
  Phase phase_ = Phase::head;
  Clock::time_point deadline_;
  std::size_t progress_ = 0;  // When the deadline was last put off.
  bool timer_is_set_ = false;
  bool watching_ = false;
  bool draining_ = false;

  // Of the request in progress.
  std::optional<http::request_parser<http::string_body>> parser_;
  Api::Handler handler_;
  Budget::Share memory_;
  std::stop_source stop_;
  std::optional<Refusal> interruption_;
  http::response<http::string_body> message_;
  std::optional<http::response_serializer<http::string_body>> serializer_;
  std::size_t written_ = 0;
  bool head_only_ = false;
  bool all_read_ = false;
};

}  // namespace

std::shared_ptr<Connection> Connection::make(tcp::socket socket, const Context& context) {
  return std::make_shared<HttpConnection>(std::move(socket), context);
}

}  // namespace warpsolve::service
