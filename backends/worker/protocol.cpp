#include "backends/worker/protocol.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace kerncheck {

void LineChannel::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

std::optional<std::string> LineChannel::receive(std::chrono::milliseconds patience) {
  // Real messages are a few kilobytes. A kernel that scribbles on the socket must not exhaust the harness's memory.
  constexpr size_t longest_line = 16 << 20;
  size_t end = pending_.find('\n');
  const auto start = std::chrono::steady_clock::now();
  while (end == std::string::npos) {
    pollfd watched{.fd = socket_, .events = POLLIN};
    if (closed_ || poll(&watched, 1, static_cast<int>(patience.count())) <= 0) return std::nullopt;
    std::array<char, 16384> chunk;
    const ssize_t received = recv(socket_, chunk.data(), chunk.size(), 0);
    if (received <= 0 || pending_.size() > longest_line) {
      closed_ = received >= 0 || errno != EINTR;
      return std::nullopt;
    }
    pending_.append(chunk.data(), received);
    end = pending_.find('\n', pending_.size() - received);
    // A line that trickles in for ever must still run into the caller's timeout.
    const bool is_late = patience.count() >= 0 && std::chrono::steady_clock::now() - start > patience;
    if (end == std::string::npos && is_late) return std::nullopt;
  }
  std::string line = pending_.substr(0, end);
  pending_.erase(0, end + 1);
  return line;
}

}  // namespace kerncheck
