package event_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/viewcount/viewcount/event"
)

func ExamplePublisher() {
	kafka := kfake.MustCluster(kfake.SeedTopics(8, "views")) // stands in for your brokers
	defer kafka.Close()

	views, err := event.NewPublisher(event.Config{Brokers: kafka.ListenAddrs()})
	if err != nil {
		log.Panic(err)
	}

	// In a request handler. This never waits for Kafka.
	if err := views.Publish(event.View{Kind: "post", Item: "42", Viewer: "u7"}); err != nil {
		log.Print(err)
	}

	// At shutdown.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := views.Close(ctx); err != nil {
		log.Print(err)
	}
	fmt.Printf("%+v\n", views.Stats())
	// Output: {Published:1 Buffered:0 Dropped:0}
}

func ExamplePublisher_Middleware() {
	kafka := kfake.MustCluster(kfake.SeedTopics(8, "views")) // stands in for your brokers
	defer kafka.Close()
	views, err := event.NewPublisher(event.Config{Brokers: kafka.ListenAddrs()})
	if err != nil {
		log.Panic(err)
	}

	counted, err := views.Middleware(event.Site{
		Secret: []byte("read this from your configuration"),
		Describe: func(r *http.Request, view *event.View) {
			view.Kind, view.Item = "post", r.PathValue("id")
			fmt.Println("a view of post", view.Item)
		},
	})
	if err != nil {
		log.Panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /posts/{id}", counted(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "the post")
	})))

	ctx := context.Background()
	mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/posts/42", nil))
	fmt.Println(views.Close(ctx), views.Stats().Published)
	// Output:
	// a view of post 42
	// <nil> 1
}
