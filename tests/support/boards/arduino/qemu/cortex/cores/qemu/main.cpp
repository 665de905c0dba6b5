#include "Arduino.h"

Console Serial;

int main()
{
    setup();
    loop();
    loop();
    return 0;
}
