/* As much of Arduino's API as the example sketch calls. */
#pragma once

#include <stdio.h>
#include <string.h>

extern "C" {
#include "board.h"
}

class Console
{
    char line[256];
    int length;

  public:
    void begin(unsigned long)
    {
    }
    explicit operator bool()
    {
        return true;
    }
    void print(const char *text)
    {
        length += sprintf(line + length, "%s", text);
    }
    void print(char letter)
    {
        length += sprintf(line + length, "%c", letter);
    }
    void print(long number)
    {
        length += sprintf(line + length, "%ld", number);
    }
    void print(unsigned long number)
    {
        length += sprintf(line + length, "%lu", number);
    }
    void print(double number, int digits)
    {
        length += sprintf(line + length, "%.*f", digits, number);
    }
    void println(const char *text = "")
    {
        print(text);
        board_log(line);
        length = 0;
    }
};

extern Console Serial;

inline unsigned long micros()
{
    return board_clock() / 25;
}
inline unsigned long millis()
{
    return micros() / 1000;
}
inline void delay(unsigned long)
{
}

void setup();
void loop();
