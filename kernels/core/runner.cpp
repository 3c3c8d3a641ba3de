// The request loop of every native runner. See docs/runner-protocol.md.
#include <fstream>
#include <iostream>

#include "backend.hpp"
#include "memory.hpp"
#include "message.hpp"
#include "timing.hpp"

namespace workbench {
namespace {

constexpr std::size_t chunk_bytes = 4 << 20;

std::map<std::string, Registration::Factory>& factories() {
    static std::map<std::string, Registration::Factory> registered;
    return registered;
}

Type type_of(const Request& request, const std::string& key) {
    return request.choice<Type>(key, {"i8", "f16", "f32", "f64", "c64", "c128"});
}

Transpose transpose_of(const Request& request, const std::string& key) {
    return request.choice<Transpose>(key, {"n", "t", "h"});
}

// What one `load` brings into being. Members are destroyed from the last to the first.
struct Case {
    Case(Device& device, std::size_t bytes) : arena(device, bytes) {}

    Buffer arena;
    std::map<std::string, Workspace> workspaces;
    std::map<std::string, Matrix> operands;
    std::map<std::string, std::unique_ptr<Plan>> plans;
};

class Runner {
public:
    explicit Runner(std::string folder) : folder_(std::move(folder)) {}

    Answer answer(const Request& request) {
        static const std::map<std::string, Answer (Runner::*)(const Request&)> verbs = {
            {"probe", &Runner::probe},     {"bandwidth", &Runner::bandwidth}, {"load", &Runner::load},
            {"matrix", &Runner::matrix},   {"plan", &Runner::plan},           {"execute", &Runner::execute},
            {"copy", &Runner::copy},       {"update", &Runner::update},       {"time", &Runner::time},
            {"store", &Runner::store},     {"unload", &Runner::unload},
        };
        try {
            if (!verbs.count(request.verb)) throw std::invalid_argument("unknown verb '" + request.verb + "'");
            return (this->*verbs.at(request.verb))(request);
        } catch (const Unsupported& reason) {
            return Answer("unsupported").with("message", reason.what());
        } catch (const NoDevice& reason) {
            return Answer("unavailable").with("message", reason.what());
        } catch (const std::exception& error) {
            return Answer("error").with("message", error.what());
        }
    }

private:
    Answer probe(const Request& request) {
        if (!device_) device_ = open_device(request.text("kind"));
        const DeviceFacts facts = device_->facts();
        is_cpu_ = facts.kind == "cpu";
        return Answer()
            .with("device", facts.name)
            .with("kind", facts.kind)
            .with("features", facts.features)
            .with("cache_bytes", facts.cache_bytes)
            .with("memory_bytes", facts.memory_bytes)
            .with("versions", facts.versions);
    }

    Answer bandwidth(const Request& request) {
        const std::size_t bytes = request.integer("bytes");
        const Buffer from(device(), bytes), to(device(), bytes);
        // Untouched pages would all be one page of zeros, which stays in cache.
        const std::vector<char> filler(chunk_bytes, 1);
        for (std::size_t at = 0; at < bytes; at += chunk_bytes) {
            device().upload(from.data() + at, filler.data(), std::min(chunk_bytes, bytes - at));
        }
        return timed(request, [&] { device().copy(to.data(), from.data(), bytes); });
    }

    Answer load(const Request& request) {
        case_.reset();
        case_ = std::make_unique<Case>(device(), request.integer("bytes"));
        std::ifstream file(folder_ + "/input", std::ios::binary);
        for_each_chunk([&](char* arena, std::size_t bytes) {
            if (!file.read(staging_.data(), bytes)) throw std::runtime_error("cannot read the arena");
            device().upload(arena, staging_.data(), bytes);
        });
        return Answer();
    }

    Answer store(const Request&) {
        std::ofstream file(folder_ + "/output", std::ios::binary | std::ios::in);
        for_each_chunk([&](char* arena, std::size_t bytes) {
            device().download(staging_.data(), arena, bytes);
            file.write(staging_.data(), bytes);
        });
        if (!file.flush()) throw std::runtime_error("cannot write the arena");
        bool intact = current().arena.guard_is_intact();
        for (const auto& named : current().workspaces) intact = intact && named.second.guards_are_intact();
        return Answer().with("overrun", !intact);
    }

    Answer unload(const Request&) {
        case_.reset();
        device().synchronize();
        return Answer();
    }

    Answer matrix(const Request& request) {
        Matrix& matrix = current().operands[request.text("id")];
        matrix.format = request.choice<Format>("format", {"dense", "csr", "csc", "coo", "bsr", "sell"});
        matrix.type = type_of(request, "type");
        matrix.index = request.choice<Index>("index", {"i32", "i64"});
        matrix.base = static_cast<int>(request.integer("base"));
        matrix.rows = request.integer("rows");
        matrix.cols = request.integer("cols");
        matrix.nnz = request.integer("nnz");
        matrix.stored = request.integer("stored");
        matrix.block = request.integer("block");
        matrix.order = request.choice<Order>("order", {"row", "column"});
        matrix.ld = request.integer("ld");
        matrix.batch = request.integer("batch");
        matrix.stride = request.integer("stride");
        matrix.offsets_stride = request.integer("offsets_stride");
        matrix.fill = request.choice<Fill>("fill", {"general", "lower", "upper"});
        matrix.unit_diagonal = request.integer("unit_diagonal") != 0;
        matrix.entries = request.choice<EntryOrder>("entries", {"sorted", "unsorted", "by-column"});
        matrix.offsets = pointer(request, "offsets");
        matrix.row_indices = pointer(request, "row_indices");
        matrix.indices = pointer(request, "indices");
        matrix.values = pointer(request, "values");
        return Answer();
    }

    Answer plan(const Request& request) {
        const std::string wanted = request.text("implementation") + " " + request.text("operation");
        if (!factories().count(wanted)) throw Unsupported("this back end has no " + wanted);
        const std::string& id = request.text("id");
        // A plan that is made again starts from nothing.
        if (current().plans.erase(id) != 0) current().workspaces.erase(id);
        const Problem problem = problem_of(request);
        auto& plan = current().plans[id];
        const double allocating_before = problem.workspace->allocation_seconds();
        double seconds = wall_seconds(device(), [&] { plan = factories().at(wanted)(problem); });
        seconds -= problem.workspace->allocation_seconds() - allocating_before;
        return Answer()
            .with("call", plan->call)
            .with("deterministic", plan->deterministic)
            .with("analysis_seconds", seconds)
            .with("workspace_bytes", problem.workspace->bytes());
    }

    Answer execute(const Request& request) {
        Plan& plan = plan_of(request);
        plan.execute();
        device().synchronize();
        return Answer().with("nnz", plan.result_nnz);
    }

    Answer copy(const Request& request) {
        device().copy(pointer(request, "to"), pointer(request, "from"), request.integer("bytes"));
        device().synchronize();
        return Answer();
    }

    Answer update(const Request& request) {
        plan_of(request).update();
        device().synchronize();
        return Answer();
    }

    Answer time(const Request& request) {
        Plan& plan = plan_of(request);
        return timed(request, [&] { plan.execute(); });
    }

    Answer timed(const Request& request, const std::function<void()>& work) {
        const bool is_awake = is_cpu_ && std::chrono::steady_clock::now() < awake_until_;
        const auto seconds =
            sample(device(), work, request.integer("samples"), request.real("sample_seconds"), is_awake);
        device().synchronize();
        awake_until_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
        return Answer().with("seconds", seconds);
    }

    Problem problem_of(const Request& request) {
        auto& operands = current().operands;
        Problem problem;
        problem.device = &device();
        problem.workspace = &current().workspaces.try_emplace(request.text("workspace"), device()).first->second;
        problem.a = &operands.at(request.text("a"));
        problem.b = request.has("b") ? &operands.at(request.text("b")) : nullptr;
        problem.c = &operands.at(request.text("c"));
        problem.op_a = transpose_of(request, "op_a");
        problem.op_b = transpose_of(request, "op_b");
        problem.compute = type_of(request, "compute");
        problem.alpha = {request.real("alpha"), request.real("alpha_imag")};
        problem.beta = {request.real("beta"), request.real("beta_imag")};
        problem.algorithm = static_cast<int>(request.integer("algorithm"));
        problem.preprocess = request.integer("preprocess") != 0;
        return problem;
    }

    void for_each_chunk(const std::function<void(char*, std::size_t)>& move) {
        const Buffer& arena = current().arena;
        for (std::size_t at = 0; at < arena.size(); at += chunk_bytes) {
            move(arena.data() + at, std::min(chunk_bytes, arena.size() - at));
        }
    }

    void* pointer(const Request& request, const std::string& key) {
        return request.has(key) ? current().arena.data() + request.integer(key) : nullptr;
    }

    Plan& plan_of(const Request& request) {
        const auto& plan = current().plans[request.text("plan")];
        if (!plan) throw std::logic_error("no plan '" + request.text("plan") + "'");
        return *plan;
    }

    Device& device() {
        if (!device_) throw std::logic_error("the first request must be 'probe'");
        return *device_;
    }

    Case& current() {
        if (!case_) throw std::logic_error("no arena is loaded");
        return *case_;
    }

    std::string folder_;
    // A CPU does the host's work between two cases too, so soon after one timing its clocks are still up.
    bool is_cpu_ = false;
    std::chrono::steady_clock::time_point awake_until_;
    std::vector<char> staging_ = std::vector<char>(chunk_bytes);
    std::unique_ptr<Device> device_;
    std::unique_ptr<Case> case_;
};

}  // namespace

Registration::Registration(const std::string& implementation, const std::string& operation, Factory factory) {
    factories()[implementation + " " + operation] = std::move(factory);
}

}  // namespace workbench

int main(int argc, char** argv) {
    if (argc != 2) {
        std::cerr << "usage: runner FOLDER\n";
        return 2;
    }
    const std::string folder = argv[1];
    std::ifstream requests(folder + "/requests");
    std::ofstream answers(folder + "/answers");
    if (!requests || !answers) {
        std::cerr << "cannot open the pipes in " << folder << "\n";
        return 2;
    }
    workbench::Runner runner(folder);
    for (std::string line; std::getline(requests, line);) {
        answers << runner.answer(workbench::Request(line)).line() << std::flush;
    }
}
