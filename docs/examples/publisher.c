/* A publisher in C, by docs/wire.md: ten seconds of a two-channel tone at 50 Hz, and a label for it.
 *
 *     cc publisher.c -o publisher -lzmq -lm
 *     ./publisher tcp://127.0.0.1:5556 pump-1
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zmq.h>

enum { CHANNELS = 2, RATE = 50, CHUNK = 25, SECONDS = 10, LONGEST_NAME = 200, PATIENCE_MS = 10000 };

typedef struct {
    uint8_t bytes[64 + LONGEST_NAME + 4 * CHUNK * CHANNELS];
    size_t size;
} Message;

/* Msgpack's own numbers are big-endian, after a byte that gives their type. */
static void put(Message *message, uint8_t type, uint64_t number, int bytes) {
    message->bytes[message->size++] = type;
    while (bytes--) message->bytes[message->size++] = (uint8_t)(number >> 8 * bytes);
}

static void put_text(Message *message, const char *text) {
    put(message, 0xd9, strlen(text), 1);
    memcpy(message->bytes + message->size, text, strlen(text));
    message->size += strlen(text);
}

static void put_time(Message *message, const char *key, double seconds) {
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);
    put_text(message, key);
    put(message, 0xcb, bits, 8);
}

/* The floats inside a bin are little-endian. */
static void put_samples(Message *message, const float *values, size_t count) {
    put_text(message, "samples");
    put(message, 0xc6, 4 * count, 4);
    for (size_t at = 0; at < count; at++) {
        uint32_t bits;
        memcpy(&bits, &values[at], sizeof bits);
        for (int byte = 0; byte < 4; byte++) message->bytes[message->size++] = (uint8_t)(bits >> 8 * byte);
    }
}

static Message begin(uint8_t keys, const char *sensor) {
    Message message = {.size = 0};
    put(&message, 0x80 | keys, 0, 0);
    put_text(&message, "sensor");
    put_text(&message, sensor);
    return message;
}

static void check(int result, const char *action) {
    if (result >= 0) return;
    fprintf(stderr, "Cannot %s: %s\n", action, zmq_strerror(zmq_errno()));
    exit(1);
}

int main(int argc, char **argv) {
    if (argc != 3 || strlen(argv[2]) > LONGEST_NAME) {
        fprintf(stderr, "Usage: %s PUSH_ENDPOINT SENSOR\n", argv[0]);
        return 2;
    }
    void *context = zmq_ctx_new(), *socket = zmq_socket(context, ZMQ_PUSH);
    int yes = 1, patience = PATIENCE_MS;
    zmq_setsockopt(socket, ZMQ_IMMEDIATE, &yes, sizeof yes); /* fail, rather than queue, with no pipeline */
    zmq_setsockopt(socket, ZMQ_SNDTIMEO, &patience, sizeof patience);
    zmq_setsockopt(socket, ZMQ_LINGER, &patience, sizeof patience);
    check(zmq_connect(socket, argv[1]), "connect");

    double start = (double)time(NULL) - SECONDS;
    for (int first = 0; first < SECONDS * RATE; first += CHUNK) {
        float values[CHUNK * CHANNELS];
        for (int at = 0; at < CHUNK * CHANNELS; at++)
            values[at] = sinf(0.4f * (first + at / CHANNELS) + at % CHANNELS);
        Message chunk = begin(3, argv[2]);
        put_time(&chunk, "t0", start + (double)first / RATE);
        put_samples(&chunk, values, CHUNK * CHANNELS);
        check(zmq_send(socket, chunk.bytes, chunk.size, 0), "reach the pipeline");
    }

    Message label = begin(4, argv[2]);
    put_text(&label, "label");
    put_text(&label, "healthy");
    put_time(&label, "start", start);
    put_time(&label, "end", start + SECONDS);
    check(zmq_send(socket, label.bytes, label.size, 0), "reach the pipeline");

    zmq_close(socket);
    return zmq_ctx_term(context); /* waits until the messages have left */
}
