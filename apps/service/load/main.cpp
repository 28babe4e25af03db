// Measures `warpsolve serve` on this machine: each client sends its next solve as soon as it has an answer.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cmath>
#include <complex>
#include <cstdio>
#include <fstream>
#include <future>
#include <iterator>
#include <stdexcept>
#include <vector>

#include "io/file_reader.hpp"
#include "kernels/core/stopwatch.hpp"

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using warpsolve::detail::Stopwatch;

struct Plan {
  std::uint16_t port = 8080;
  std::string target;
  std::string rhs;
  std::vector<int> clients{1, 16};
  double seconds = 3;
  std::size_t requests = 0;
};

class Client {
 public:
  explicit Client(std::uint16_t port) : socket_(io_) {
    socket_.connect({asio::ip::address_v4::loopback(), port});
    socket_.set_option(tcp::no_delay(true));
    buffer_.reserve(1 << 16);
  }

  /// Returns x, as a .npy file.
  std::string solve(const std::string& request) {
    asio::write(socket_, asio::buffer(request));
    http::response_parser<http::string_body> parser;
    parser.body_limit(std::uint64_t{1} << 40U);
    http::read(socket_, buffer_, parser);
    if (parser.get().result() != http::status::ok) throw std::runtime_error(parser.get().body());
    return std::move(parser.get().body());
  }

 private:
  asio::io_context io_;
  tcp::socket socket_;
  boost::beast::flat_buffer buffer_;
};

std::string request_for(const Plan& plan) {
  std::ifstream file(plan.rhs, std::ios::binary);
  const std::string body(std::istreambuf_iterator<char>(file), {});
  return fmt::format(
      "POST {} HTTP/1.1\r\nHost: localhost\r\nAccept: application/x-npy\r\nContent-Length: {}\r\n\r\n{}",
      plan.target, body.size(), body);
}

/// No time counts unless the answers under load are the one that a lone request gets, up to rounding.
void check_same(const std::string& answer, const std::string& expected) {
  const auto read = [](const std::string& bytes) {
    return warpsolve::detail::FileReader("x", bytes, warpsolve::detail::Role::vectors)
        .read_columns<std::complex<double>>(1);
  };
  const auto x = read(answer);
  const auto y = read(expected);
  double apart = 0;
  double size = 0;
  for (std::size_t j = 0; j < y.size(); ++j) {
    apart += std::norm(x.at(j) - y[j]);
    size += std::norm(y[j]);
  }
  if (std::sqrt(apart) > 1e-3 * std::sqrt(size)) throw std::runtime_error("an answer under load is wrong");
}

void measure(const Plan& plan, int clients, const std::string& request, const std::string& expected) {
  const Stopwatch clock;
  const auto run_client = [&] {
    Client client(plan.port);
    std::vector<double> latencies;
    std::string answer;
    do {
      const Stopwatch latency;
      answer = client.solve(request);
      latencies.push_back(latency.seconds());
    } while (plan.requests > 0 ? latencies.size() * clients < plan.requests : clock.seconds() < plan.seconds);
    check_same(answer, expected);
    return latencies;
  };
  std::vector<std::future<std::vector<double>>> running(clients);
  for (auto& client : running) client = std::async(std::launch::async, run_client);
  std::vector<double> all;
  for (auto& client : running) std::ranges::copy(client.get(), std::back_inserter(all));
  const double seconds = clock.seconds();

  std::ranges::sort(all);
  const auto milliseconds = [&](std::size_t percentile) { return 1e3 * all[all.size() * percentile / 100]; };
  fmt::print(R"({{"clients":{},"requests":{},"per_second":{:.1f},"median_ms":{:.3f},"p99_ms":{:.3f}}})"
             "\n",
             clients, all.size(), static_cast<double>(all.size()) / seconds, milliseconds(50),
             milliseconds(99));
}

}  // namespace

int main(int argc, char** argv) try {
  Plan plan;
  CLI::App parser(
      "Measures warpsolve serve over loopback, and prints a line of JSON for each count of clients.");
  parser.add_option("TARGET", plan.target, "Such as /v1/matrices/wide/solve?iterations=100")->required();
  parser.add_option("B", plan.rhs, "The body of every request")->required()->check(CLI::ExistingFile);
  parser.add_option("--port", plan.port, "(8080)");
  parser.add_option("--clients", plan.clients, "(1,16)")->delimiter(',')->check(CLI::Range(1, 4096));
  parser.add_option("--seconds", plan.seconds, "For each count of clients (3)");
  parser.add_option("--requests", plan.requests, "Send this many instead, however long that takes");
  CLI11_PARSE(parser, argc, argv);

  const std::string request = request_for(plan);
  const std::string expected = Client(plan.port).solve(request);
  for (const int clients : plan.clients) measure(plan, clients, request, expected);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "warpsolve-load: %s\n", error.what());
  return 1;
}
