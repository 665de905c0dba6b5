// Reads the PTX that nvcc writes: kernels, their instructions, and initialised global arrays.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

[[noreturn]] inline void fault(const std::string &message)
{
    fprintf(stderr, "PTX interpreter: %s\n", message.c_str());
    exit(1);
}

inline void require(bool holds, const char *message)
{
    if (!holds)
        fault(message);
}

// `kind` is the type's letter (b, u, s, f or p), or h for f16, B for bf16 and t for tf32.
struct Type {
    char kind;
    int bits;
    bool paired = false;
    bool is_real() const
    {
        return strchr("fhBt", kind) != nullptr;
    }
};

// A register plus a constant, either of which may be absent. Brackets hold several.
struct Term {
    int slot = -1;
    uint64_t constant = 0;
    bool negated = false;
};
using Operand = std::vector<Term>;

struct Warp;
struct Instruction {
    std::string text, name; // "ld.global.v4.f32", "ld"
    std::vector<std::string> modifiers;
    std::vector<Type> types;
    std::vector<Operand> operands;
    Term guard{-1, 1};
    int target = 0;
    void (*execute)(Warp &, const Instruction &) = nullptr;
    bool is_collective = false;

    bool has(const char *modifier) const
    {
        for (const std::string &own : modifiers)
            if (own[0] == modifier[0] && own == modifier)
                return true;
        return false;
    }
};

struct Kernel {
    struct Parameter {
        size_t offset, bytes;
    };
    std::vector<Parameter> parameters;
    std::vector<Instruction> code;
    std::map<std::string, int> slots; // of registers, the special ones included
    size_t parameter_bytes = 0, local_bytes = 0;
    int dynamic_shared_limit = 48 * 1024;
};

// As on a GPU, whose first kilobyte of shared memory is reserved.
constexpr uint64_t SHARED_START = 1024;

uint8_t *allocate_global(size_t bytes);

class Parser {
  public:
    Parser(const char *text, std::map<std::string, Kernel> &kernels) : at(text)
    {
        for (advance(); !token.empty();) {
            std::string word = take();
            if (word == ".entry")
                read_kernel(kernels[take()]);
            else if (word == ".func")
                fault("calls are not supported");
            else if (word == ".shared" || word == ".global" || word == ".const")
                read_variable(word == ".shared");
        }
    }

  private:
    const char *at;
    std::string token;
    std::map<std::string, uint64_t> symbols;

    static bool in_word(char c)
    {
        return isalnum(c) || (c && strchr("_$%.", c));
    }

    void advance()
    {
        while (isspace(*at) || !strncmp(at, "//", 2))
            at += isspace(*at) ? 1 : strcspn(at, "\n");
        const char *start = at;
        while (in_word(*at) || !strncmp(at, "::", 2))
            at += *at == ':' ? 2 : 1;
        at += at == start && *at;
        token.assign(start, at);
    }

    std::string take()
    {
        std::string taken = token;
        require(!taken.empty(), "the text ends early");
        advance();
        return taken;
    }

    bool accept(const char *wanted)
    {
        return token == wanted && (advance(), true);
    }

    static uint64_t number(const std::string &word)
    {
        bool is_float = word.size() > 2 && strchr("fFdD", word[1]);
        return strtoull(word.c_str() + 2 * is_float, nullptr, is_float ? 16 : 0);
    }

    static Type type_named(const std::string &name)
    {
        static const std::map<std::string, Type> special = {
            {"pred", {'p', 1}},  {"f16", {'h', 16}},         {"bf16", {'B', 16}},
            {"tf32", {'t', 32}}, {"f16x2", {'h', 16, true}}, {"bf16x2", {'B', 16, true}}};
        if (special.count(name))
            return special.at(name);
        bool is_type = strchr("busf", name[0]) && isdigit(name[1]);
        return {name[0], is_type ? atoi(name.c_str() + 1) : 0};
    }

    struct Declaration {
        std::string name;
        size_t size = 0, count = 1, alignment = 0;
    };

    Declaration read_declaration()
    {
        Declaration found;
        while (token[0] == '.') {
            std::string word = take().substr(1);
            if (word == "align")
                found.alignment = number(take());
            else if (type_named(word).bits)
                found.size = type_named(word).bits / 8;
        }
        found.name = take();
        if (accept("[")) {
            found.count = token == "]" ? 0 : number(take());
            take();
        }
        found.alignment = found.alignment > found.size ? found.alignment : found.size;
        return found;
    }

    void read_variable(bool is_shared)
    {
        Declaration found = read_declaration();
        require(!is_shared || !found.count, "only dynamic shared memory is supported");
        uint8_t *data = is_shared ? nullptr : allocate_global(found.size * found.count);
        symbols[found.name] = is_shared ? SHARED_START : uint64_t(data);
        if (data)
            memset(data, 0, found.size * found.count);
        while (!accept(";"))
            if (std::string word = take(); isdigit(word[0])) {
                uint64_t value = number(word);
                memcpy(data, &value, found.size);
                data += found.size;
            }
    }

    size_t place(const Declaration &found, size_t &end)
    {
        size_t offset = (end + found.alignment - 1) / found.alignment * found.alignment;
        end = offset + found.size * found.count;
        return symbols[found.name] = offset;
    }

    Term read_term(Kernel &kernel)
    {
        Term term;
        term.negated = accept("!");
        do {
            bool minus = accept("-");
            std::string word = take();
            if (isdigit(word[0]))
                term.constant += minus ? -number(word) : number(word);
            else if (symbols.count(word))
                term.constant += symbols[word];
            else
                term.slot = kernel.slots.emplace(word, kernel.slots.size()).first->second;
        } while (accept("+"));
        return term;
    }

    // All that is in {a, b}, [a, {b, c}] or a|b makes one flat operand.
    Operand read_operand(Kernel &kernel)
    {
        Operand operand;
        int depth = 0;
        do {
            while (accept("{") || accept("["))
                depth++;
            operand.push_back(read_term(kernel));
            while (depth && (accept("}") || accept("]")))
                depth--;
        } while (accept("|") || (depth && accept(",")));
        return operand;
    }

    static void split_name(Instruction &instruction)
    {
        const std::string &text = instruction.text;
        instruction.name = text.substr(0, text.find('.'));
        for (size_t dot = text.find('.'), next; dot != std::string::npos; dot = next) {
            next = text.find('.', dot + 1);
            std::string part = text.substr(dot + 1, next - dot - 1);
            if (type_named(part).bits)
                instruction.types.push_back(type_named(part));
            else
                instruction.modifiers.push_back(part.substr(0, part.find("::")));
        }
    }

    void read_kernel(Kernel &kernel)
    {
        while (!accept("{"))
            if (take() == ".param") {
                Declaration found = read_declaration();
                kernel.parameters.push_back(
                    {place(found, kernel.parameter_bytes), found.size * found.count});
            }
        read_body(kernel);
    }

    // Inline assembly repeats its labels, so a branch is resolved by the innermost braces that can.
    struct Scope {
        std::map<std::string, int> labels;
        std::vector<std::pair<int, std::string>> branches;
    };

    static void close_scope(Kernel &kernel, std::vector<Scope> &scopes)
    {
        Scope closed = scopes.back();
        scopes.pop_back();
        for (const auto &branch : closed.branches) {
            if (closed.labels.count(branch.second))
                kernel.code[branch.first].target = closed.labels[branch.second];
            else if (scopes.empty())
                fault("no label " + branch.second);
            else
                scopes.back().branches.push_back(branch);
        }
    }

    void read_body(Kernel &kernel)
    {
        for (std::vector<Scope> scopes(1); !scopes.empty();) {
            if (accept("{")) {
                scopes.emplace_back();
            } else if (accept("}")) {
                close_scope(kernel, scopes);
            } else if (accept(".local")) {
                place(read_declaration(), kernel.local_bytes);
            } else if (token[0] == '.' || token == ";") {
                while (take() != ";")
                    continue;
            } else {
                read_statement(kernel, scopes.back());
            }
        }
    }

    void read_statement(Kernel &kernel, Scope &scope)
    {
        Instruction instruction;
        if (accept("@"))
            instruction.guard = read_term(kernel);
        instruction.text = take();
        if (accept(":")) {
            scope.labels[instruction.text] = int(kernel.code.size());
            return;
        }
        split_name(instruction);
        if (instruction.name == "bra")
            scope.branches.emplace_back(int(kernel.code.size()), take());
        while (!accept(";")) {
            instruction.operands.push_back(read_operand(kernel));
            accept(",");
        }
        kernel.code.push_back(instruction);
    }
};
